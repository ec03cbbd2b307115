// Usage: sdk.js PROVIDER KEY COUNT. Makes that many of its SDK's cheapest calls, and prints whether each passed.
const [provider, key, count] = process.argv.slice(2);

const CALLS = {
  async firecrawl(page) {
    const { Firecrawl } = await import("@mendable/firecrawl-js");
    await new Firecrawl({ apiKey: key }).scrape(page);
  },
  async tavily(query) {
    const { tavily } = await import("@tavily/core");
    await tavily({ apiKey: key }).search(query, { includeUsage: true });
  },
  async serpapi(q) {
    const { getJson } = await import("serpapi");
    await getJson({ engine: "google", q, api_key: key });
  },
  async scrapingbee(url) {
    const { ScrapingBeeClient } = await import("scrapingbee");
    await new ScrapingBeeClient(key).get({ url, params: { render_js: false } });
  },
};

for (let index = 0; index < Number(count); index++) {
  const call = CALLS[provider](`https://example.com/${index}`);
  console.log(await call.then(() => "passed").catch(() => "refused"));
}
