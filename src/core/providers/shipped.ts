import type { Shipped } from "./added";
import { firecrawl } from "./firecrawl";
import { scout } from "./scout";
import { scrapingbee } from "./scrapingbee";
import { serpapi } from "./serpapi";
import { serpex } from "./serpex";
import { tavily } from "./tavily";
import { webscrape } from "./webscrape";

/** Only a program's entry point imports this. All else is handed its providers. */
export const SHIPPED: Shipped = {
  builtIn: [scout, webscrape, serpex],
  presets: [firecrawl, tavily, serpapi, scrapingbee],
};
