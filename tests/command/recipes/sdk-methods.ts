// Each method of the presets' SDKs, with its arguments as code. `unpriced.credits` is what the simulator bills for the
// calls whose cost nothing names, less the estimates for jobs that are cancelled or never finish.

const URL = '"https://example.com/"';
const URLS = `[${URL}]`;
const ASK = '{ prompt: "Its price" }';
const each = (names, args) => Object.fromEntries(names.split(" ").map((name) => [name, args]));
const under = (client, methods) =>
  Object.fromEntries(Object.entries(methods).map(([name, args]) => [`${client}.${name}`, args]));
const namesUnder = (client, names) => names.split(" ").map((name) => `${client}.${name}`);

const CRAWL = `(await v2.startCrawl(${URL})).id`;
const BATCH = `(await v2.startBatchScrape(${URLS})).id`;
const AGENT = `(await v2.startAgent(${ASK})).id`;
const SCRAPED = `await interacted()`;

const firecrawl = {
  provider: "firecrawl",
  name: "@mendable/firecrawl-js",
  setUp: `import { Firecrawl } from "@mendable/firecrawl-js";
    const v2 = new Firecrawl({ apiKey: key });
    const { v1, research } = v2;
    const clients = { v2, v1, research };
    const interacted = () => v2.interact("scrape-1", { code: "1" }).then(() => "scrape-1");
    const session = (await v2.browser()).id;`,
  methods: {
    ...under("v2", {
      ...each("scrape scrapeUrl map mapUrl crawl crawlUrl startCrawl asyncCrawlUrl", URL),
      ...each("batchScrape batchScrapeUrls startBatchScrape asyncBatchScrapeUrls", URLS),
      ...each("search developerSearch govSearch", '"shoes"'),
      ...each("getCrawlStatus checkCrawlStatus cancelCrawl", CRAWL),
      ...each("getBatchScrapeStatus checkBatchScrapeStatus", BATCH),
      cancelBatchScrape: `await (async (id) => (await v2.getBatchScrapeStatus(id), id))(${BATCH})`,
      ...each("getCrawlErrors checkCrawlErrors getBatchScrapeErrors checkBatchScrapeErrors", '"job-1"'),
      ...each("agent startAgent extract startExtract", ASK),
      ...each("getAgentStatus cancelAgent", AGENT),
      getExtractStatus: `(await v2.startExtract(${ASK})).id`,
      ...each("getAgentTrace getAgentThread", '"agent-1"'),
      getAgentSnapshot: '"agent-1", "snapshot-1"',
      crawlParamsPreview: `${URL}, "Its blog"`,
      parse: '{ data: "<p>Text</p>", filename: "page.html" }',
      feedback: '{ endpoint: "scrape", jobId: "job-1", rating: "good" }',
      searchFeedback: '"job-1", { rating: "good" }',
      ...each("interact scrapeExecute", '"scrape-1", { code: "1" }'),
      ...each("stopInteraction stopInteractiveBrowser deleteScrapeBrowser", SCRAPED),
      browserExecute: 'session, { code: "1" }',
      deleteBrowser: "session",
      createMonitor: '{ name: "Shop" }',
      updateMonitor: '"monitor-1", {}',
      getMonitorCheck: '"monitor-1", "check-1"',
      ...each("getMonitor runMonitor listMonitorChecks deleteMonitor", '"monitor-1"'),
      ...each("browser listBrowsers listMonitors listAgents getActiveCrawls getParseFormats findTools", ""),
      ...each("getConcurrency getQueueStatus getCreditUsage getTokenUsage", ""),
      ...each("getCreditUsageHistorical getTokenUsageHistorical", ""),
    }),
    ...under("research", {
      ...each("searchPapers searchGithub", '"attention"'),
      getPaper: '"paper-1"',
      similarPapers: '"paper-1", { intent: "Later work" }',
    }),
    ...under("v1", {
      ...each("scrapeUrl mapUrl crawlUrl asyncCrawlUrl generateLLMsText asyncGenerateLLMsText", URL),
      ...each("batchScrapeUrls", URLS),
      asyncBatchScrapeUrls: URLS,
      ...each("extract asyncExtract", `${URLS}, ${ASK}`),
      ...each("search deepResearch asyncDeepResearch __deepResearch __asyncDeepResearch", '"shoes", {}'),
      ...each("checkCrawlStatus cancelCrawl getExtractStatus checkGenerateLLMsTextStatus", CRAWL),
      ...each("checkDeepResearchStatus __checkDeepResearchStatus", CRAWL),
      checkBatchScrapeStatus: BATCH,
      ...each("checkCrawlErrors checkBatchScrapeErrors", '"job-1"'),
      ...each("getQueueStatus getCreditUsage getTokenUsage getCreditUsageHistorical getTokenUsageHistorical", ""),
    }),
  },
  // These open a WebSocket after a call that is listed above, or are the other methods' plumbing.
  sendNothing: [
    ...namesUnder("v2", "watcher isCloudService"),
    ...namesUnder("v1", "getVersion init isCloudService isRetryableError resolveOrigin"),
    ...namesUnder("v1", "crawlUrlAndWatch batchScrapeUrlsAndWatch monitorJobStatus handleError prepareHeaders"),
    ...namesUnder("v1", "postRequest getRequest deleteRequest"),
  ],
  unpriced: {
    endpoints: [
      "POST /v2/search/gov",
      "GET /v2/search/*",
      "POST /v2/crawl/params-preview",
      "POST /v2/monitor/{id}/run",
    ],
    // Seven calls at 3, and three batches of one page that were never polled.
    credits: 7 * 3 - 3,
  },
};

const tavily = {
  provider: "tavily",
  name: "@tavily/core",
  setUp: `import { tavily } from "@tavily/core";
    const client = tavily({ apiKey: key });
    const clients = { client };`,
  methods: under("client", {
    search: '"shoes", { autoParameters: true }',
    ...each("searchQNA searchContext", '"shoes", {}'),
    extract: `Array(5).fill(${URL}), {}`,
    ...each("crawl map", `${URL}, {}`),
    research: '"Which shoes?"',
    getResearch: '(await client.research("Which boots?")).requestId, { includeUsage: true }',
    feedback: '{ requestId: "request-1", agentScore: 1 }',
  }),
  sendNothing: [],
  unpriced: { endpoints: ["POST /search", "POST /crawl", "POST /map"], credits: 2 + 2 + 1 },
};

const serpapi = {
  provider: "serpapi",
  name: "serpapi",
  setUp: `import * as sdk from "serpapi";
    const client = Object.fromEntries(Object.entries(sdk).filter(([name]) => !name.endsWith("Error")));
    const clients = { client };
    sdk.config.api_key = key;`,
  methods: under("client", {
    getJson: '{ engine: "google", q: "shoes" }',
    getHtml: '{ engine: "google", q: "boots" }',
    ...each("getJsonBySearchId getHtmlBySearchId", '"search-1"'),
    getAccount: "",
  }),
  // It bears no key, so it is no account's call.
  sendNothing: ["client.getLocations"],
  unpriced: { endpoints: [], credits: 0 },
};

const scrapingbee = {
  provider: "scrapingbee",
  name: "scrapingbee",
  setUp: `import { ScrapingBeeClient } from "scrapingbee";
    const client = new ScrapingBeeClient(key);
    const clients = { client };`,
  methods: under("client", {
    htmlApi: `{ url: ${URL}, params: { mode: "auto", max_cost: 25 } }`,
    ...each("googleSearch fastSearch youtubeSearch", '{ search: "shoes" }'),
    amazonSearch: '{ query: "shoes", params: { light_request: false } }',
    ...each("amazonProduct walmartSearch", '{ query: "shoes" }'),
    amazonPricing: '{ asin: "B1" }',
    walmartProduct: '{ product_id: "1" }',
    ...each("youtubeMetadata youtubeSubtitles", '{ video_id: "1" }'),
    ...each("chatGPT gemini", ASK),
    usage: "",
  }),
  sendNothing: ["client.request"],
  unpriced: { endpoints: [], credits: 0 },
};

export const SDK_METHODS = [firecrawl, tavily, serpapi, scrapingbee];
