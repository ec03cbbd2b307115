import type { Shipped } from "./added";
import { BUILT_IN_PROVIDERS } from "./built-in";
import { firecrawl } from "./firecrawl";
import { scrapingbee } from "./scrapingbee";
import { serpapi } from "./serpapi";
import { tavily } from "./tavily";

/** Only a program's entry point imports this. All else is handed its providers. */
export const SHIPPED: Shipped = { builtIn: BUILT_IN_PROVIDERS, presets: [firecrawl, tavily, serpapi, scrapingbee] };
