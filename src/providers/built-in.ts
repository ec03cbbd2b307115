import type { Provider } from "./provider";
import { scout } from "./scout";
import { serpex } from "./serpex";
import { webscrape } from "./webscrape";

/** Those that are watched with no set-up. */
export const BUILT_IN_PROVIDERS: readonly Provider[] = [scout, webscrape, serpex];
