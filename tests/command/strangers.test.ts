import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { rawRequest } from "./support/raw-request";
import { cleanUp, startRelay, startServer } from "./support/relay-process";

let relay: Awaited<ReturnType<typeof startRelay>>;
let stranger: { port: number };
let seen: string[];
beforeAll(async () => {
  const upstream = await startServer((request, response) => response.end(String(seen.push(request.url))));
  stranger = await startServer((_, response) => response.end(String(seen.push("stranger"))));
  relay = await startRelay(upstream.origin);
});
beforeEach(() => {
  seen = [];
});
afterAll(cleanUp);

const statusOf = async (path, headers = {}) => (await rawRequest(relay.origin, path, { headers })).status;

test.each([
  { host: "rebound.example" },
  { host: "127.0.0.1.rebound.example" },
  { host: "127.0.0.1:1" },
  { origin: "https://page.example" },
  { origin: "http://localhost:3000" },
  { origin: "null" },
])("%o gets 403 everywhere, even with the code", async (headers) => {
  for (const path of ["/", "/journal", "/metrics", "/scout/v1/search"]) {
    expect(await statusOf(path, { ...headers, authorization: `Bearer ${relay.code}` })).toBe(403);
  }
  expect(seen).toEqual([]);
});

test("a page's image request, which has no Origin, is not forwarded", async () => {
  expect(await statusOf("/serpex/api/search", { "sec-fetch-site": "cross-site" })).toBe(403);
  expect(seen).toEqual([]);
});

test("a page's call is forwarded when its own dev server passes it on, and not when it comes straight", async () => {
  const statusAs = (site) =>
    statusOf("/serpex/api/search", { origin: "http://localhost:5173", "sec-fetch-site": site });
  expect(await Promise.all(["same-origin", "same-site", "cross-site", "none"].map(statusAs))).toEqual([
    200, 403, 403, 403,
  ]);
});

test("the pairing code reads the metrics, and cannot stop the relay or pass for a run", async () => {
  const authorization = `Bearer ${relay.code}`;
  expect([await statusOf("/metrics"), await statusOf("/metrics", { authorization })]).toEqual([401, 200]);
  expect(await statusOf("/control/stop", { authorization })).toBe(404);
  const tag = Buffer.from(JSON.stringify({ token: relay.code, id: "a", name: "a" })).toString("base64url");
  expect(await statusOf("/serpex/api/search", { origin: "https://page.example", "x-quota-watch-run": tag })).toBe(403);
});

test("the journal needs the code, and lets an extension in", async () => {
  for (const authorization of ["", "Bearer x", `Bearer ${"é".repeat(relay.code.length)}`]) {
    expect(await statusOf("/journal", { authorization })).toBe(401);
  }
  for (const origin of ["chrome-extension://abc", "moz-extension://1-2"]) {
    expect(await statusOf("/journal", { origin, authorization: `Bearer ${relay.code}` })).toBe(200);
  }
});

test("opening the link says where to paste it, and does not give the code away", async () => {
  const text = await (await fetch(relay.link)).text();
  expect(text).toContain("Settings → Scripts");
  expect(text).not.toContain(relay.code);
});

test("no path leads to another host", async () => {
  const host = `127.0.0.1:${stranger.port}`;
  for (const path of [`http://${host}/scout/v1`, `//${host}/`, `/scout@${host}/`, "/constructor/v1", "/scoutx/v1"]) {
    expect(await statusOf(path)).toBe(404);
  }
  for (const rest of [`//${host}/`, `/@${host}/`, `/\\${host}/`, `/http://${host}/`]) await statusOf(`/scout${rest}`);
  expect(seen).toEqual([`/${host}/`, `/@${host}/`, `/\\${host}/`, `/http://${host}/`]);
});

test("a base URL's trailing slash is forgiven", async () => {
  for (const path of ["/scout//v1/search", "/webscrape/v1//scrape", "/serpex?q=1"]) await statusOf(path);
  expect(seen).toEqual(["/v1/search", "/v1/scrape", "/?q=1"]);
});
