import type { Books } from "../../background/books";
import type { Profile } from "../../core/records/profile";
import { isWatched } from "../../core/settings";
import { PROVIDERS } from "../../providers/registry";
import { BoundedMap } from "../bounded-map";
import type { Caller, RequestEvent } from "../browser-capture";
import bridgeFile from "../page/bridge.iife.ts?script";
import tapFile from "../page/tap.iife.ts?script";

const MAX_TAPPED_ORIGINS = 200;
const MAX_KNOWN_DOCUMENTS = 1_000;

const ALWAYS_TAPPED = [
  ...["localhost", "127.0.0.1", "[::1]"].map((host) => `*://${host}`),
  ...PROVIDERS.flatMap(({ ownHosts }) => ownHosts.map((host) => `https://${host}`)),
];

/** The bridge comes first, so that it is listening when the tap starts. */
const SCRIPTS = [
  { id: "bridge", file: bridgeFile, world: "ISOLATED" },
  { id: "tap", file: tapFile, world: "MAIN" },
] as const;

function registrationsFor({ settings, tappedOrigins }: Profile): chrome.scripting.RegisteredContentScript[] {
  if (settings.paused) return [];
  return SCRIPTS.map(({ id, file, world }) => ({
    id,
    js: [file],
    world,
    matches: [...ALWAYS_TAPPED, ...tappedOrigins].map((origin) => `${origin}/*`),
    // A pattern can name a port only together with a scheme.
    excludeMatches: settings.ignoredSites.flatMap((site) => [`http://${site}/*`, `https://${site}/*`]),
    runAt: "document_start",
    allFrames: true,
    matchOriginAsFallback: true,
  }));
}

/** Puts the tap on a page at its first call, and on that origin's later pages from their start. No other site gets a script. */
export class TapScripts {
  readonly #injected = new BoundedMap<string, true>(MAX_KNOWN_DOCUMENTS);
  #registering: Promise<unknown> = Promise.resolve();

  constructor(private readonly books: Books) {}

  async onRequest(event: RequestEvent, callerOf: (event: RequestEvent) => Promise<Caller>): Promise<void> {
    const place = event.documentId ?? event.initiator;
    if (!place || this.#injected.has(place)) return;
    this.#injected.set(place, true);
    const [{ url, isPrivate }] = await Promise.all([callerOf(event), this.books.settingsKnown]);
    if (!url?.protocol.startsWith("http") || !isWatched(this.books.settings, url.host)) return;
    await Promise.allSettled([this.#inject(event, url), isPrivate || this.#remember(url)]);
  }

  register(): Promise<void> {
    this.#injected.clear();
    return this.#register();
  }

  async #inject({ tabId, documentId }: RequestEvent, { origin }: URL): Promise<void> {
    // Behind a site's service worker the request has no tab, and any of the site's tabs may be the one that asked.
    const targets: chrome.scripting.InjectionTarget[] =
      tabId >= 0 && documentId
        ? [{ tabId, documentIds: [documentId] }]
        : (await chrome.tabs.query({ url: `${origin}/*` })).flatMap(({ id }) => (id ? { tabId: id } : []));
    const injections = targets.flatMap((target) =>
      SCRIPTS.map(({ file, world }) =>
        chrome.scripting.executeScript({ target, files: [file], world, injectImmediately: true }),
      ),
    );
    await Promise.allSettled(injections);
  }

  async #remember({ origin, protocol, hostname }: URL): Promise<void> {
    if ([`*://${hostname}`, `${protocol}//${hostname}`].some((always) => ALWAYS_TAPPED.includes(always))) return;
    const isNew = await this.books.change((ledger) => {
      const { tappedOrigins, settings } = ledger.profile;
      if (tappedOrigins.includes(origin) || !isWatched(settings, new URL(origin).host)) return false;
      ledger.saveProfile({ tappedOrigins: [...tappedOrigins, origin].slice(-MAX_TAPPED_ORIGINS) });
      return true;
    });
    if (isNew) await this.#register();
  }

  #register(): Promise<void> {
    const registered = this.#registering.then(async () => {
      const wanted = await this.books.read(({ profile }) => registrationsFor(profile));
      const present = await chrome.scripting.getRegisteredContentScripts();
      // Updating leaves no moment in which a page could load without the tap.
      if (present.length === wanted.length) return chrome.scripting.updateContentScripts(wanted);
      await chrome.scripting.unregisterContentScripts();
      await chrome.scripting.registerContentScripts(wanted);
    });
    this.#registering = registered.catch(() => {});
    return registered;
  }
}
