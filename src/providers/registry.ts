import type { Provider } from "./provider";
import { scout } from "./scout";
import { serpex } from "./serpex";
import { webscrape } from "./webscrape";

const registry = { scout, webscrape, serpex };

export type ProviderId = keyof typeof registry;
export type KnownProvider = Provider<ProviderId>;

export const PROVIDERS: readonly KnownProvider[] = Object.values(registry);
export const PROVIDER_IDS = PROVIDERS.map(({ id }) => id);

export const providerById = (id: ProviderId): KnownProvider => registry[id];

export const apiBase = (provider: Provider) => `${provider.origin}${provider.basePath}`;

/** The provider whose API base holds this URL. */
export const providerForUrl = (url: string) => PROVIDERS.find((provider) => url.startsWith(`${apiBase(provider)}/`));
