import { expect, test } from "vitest";
import { Tally } from "../../src/command/relay/guard/tally";
import { define } from "../../src/core/providers/define";
import { MINUTE_MS } from "../../src/core/utilities/time";
import { START, sentAs } from "./support/host";

const FIRECRAWL = "https://api.firecrawl.dev/v2";

function mostOf(url, body, method = body ? "POST" : "GET", provider = undefined) {
  const call = sentAs({ url, method, headers: {}, body: body && JSON.stringify(body) }, START, "nightly", provider);
  return call.listPrice ?? call.limitedTo;
}

test.each([
  ["/scrape", { url: "https://x.com/a/status/1" }, 30],
  ["/scrape", { url: "Mobile.Twitter.com/a", formats: ["json"] }, 34],
  ["/scrape", { url: "https://netflix.com/x.com" }, 1],
  ["/scrape", { url: "https://x.com.example/" }, 1],
  ["/scrape", { url: { x: "x.com" }, lockdown: true }, 5],
  ["/scrape", { checkPromptInjection: true, threatProtection: { mode: "normal" } }, 7],
  ["/scrape", { formats: [{ type: "deterministicJson" }] }, 10],
  ["/scrape", { agent: { model: "FIRE-1" } }, undefined],
  ["/batch/scrape", { urls: ["https://x.com/a", "https://a.test", "https://b.test"], lockdown: true }, 44],
  ["/batch/scrape", { urls: [] }, 0],
  ["/crawl", { url: "https://x.com/a", limit: 3 }, 90],
  ["/crawl", { url: "https://a.test", limit: 3, scrapeOptions: { lockdown: true } }, 15],
  ["/search", {}, 2],
  ["/search", { limit: 11, enterprise: ["zdr"] }, 20],
  ["/search", { enterprise: ["anon"], sources: ["web", { type: "news" }, "images"] }, 6],
  ["/search", { limit: 5, sources: ["web", "news"], scrapeOptions: { zeroDataRetention: true } }, 22],
])("Firecrawl's %s with %j costs at most %s", (path, body, credits) => {
  expect(mostOf(FIRECRAWL + path, body)).toBe(credits);
});

test.each([
  ["https://core.usescout.sh/v1/extract", { urls: ["a", "b"], objective: "prices" }, 6],
  ["https://core.usescout.sh/v1/extract", { urls: ["a", "b"], objective: null }, 4],
  ["https://app.scrapingbee.com/api/v1/?custom_google=True&render_js=false", undefined, 15],
])("%s with %j costs at most %s", (url, body, credits) => expect(mostOf(url, body)).toBe(credits));

test.each([
  ["/v2", "POST /v2/search", "/v2/search", 2],
  ["/v2", "POST /v2/search", "/v2/v2/search", 2],
  ["/api/v2", "POST /api/v2/search", "/api/v2/search", 2],
  ["/api/v2", "POST /V2/{kind}", "/api/v2/search", 2],
  ["/v2", "POST /v2", "/v2", 2],
  ["/v2", "POST /v20/search", "/v2/search", undefined],
])("under the base %s, the route %s prices %s at %s", (basePath, route, path, credits) => {
  const base = `https://api.other.test${basePath}`;
  const provider = define({ id: "other", name: "Other", base, endpoints: [{ route, price: 2 }] }, "defined");
  expect(mostOf(`https://api.other.test${path}`, {}, "POST", provider)).toBe(credits);
});

test("a hold is charged after its hour, though an older job keeps being extended", () => {
  let now = START;
  const tally = new Tally({ read: () => [], write() {} }, () => now);
  const caller = { provider: "any", keyId: "", keyEnding: "", scripts: [], cappedRunIds: [] };
  const hold = (id) =>
    tally.put({ id, at: now, caller, totals: ["day"], endpoint: "job", spent: 0, held: 5, jobIds: [id] });
  function heldAfter(minutes) {
    now += minutes * MINUTE_MS;
    tally.chargeOverdue();
    return tally.holds().map(({ id }) => id);
  }
  hold("batch");
  hold("crawl");
  expect(heldAfter(59)).toEqual(["batch", "crawl"]);
  hold("batch");
  expect([heldAfter(1), heldAfter(58), heldAfter(1), tally.countOf("day")]).toEqual([["batch"], ["batch"], [], 10]);
});
