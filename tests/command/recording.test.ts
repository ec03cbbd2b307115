import { execFile } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import axios from "axios";
import * as v from "valibot";
import { afterEach, expect, test } from "vitest";
import { keyIdOf } from "../../src/core/metering/key-id";
import { CallSchema } from "../../src/core/records/call";
import { rawRequest } from "./support/raw-request";
import { cleanUp, startRelay, startServer } from "./support/relay-process";

afterEach(cleanUp);
const SLOW = { timeout: 20_000 };
const KEY = "wsg_live_0123456789abcdef";
const REPLY = JSON.stringify({ data: { credits_used: 900 }, credits_used: 3, credits_remaining: 812 });

const relayTo = async (listener) => startRelay((await startServer(listener)).origin);
const scrape = (relay, headers = {}) =>
  rawRequest(relay.origin, "/webscrape/v1/scrape", {
    method: "POST",
    headers: { "x-api-key": KEY, ...headers },
    body: "{}",
  });

test("fetch, axios and curl make the same record, under the name that each gives", async () => {
  const relay = await relayTo((request, response) => request.resume().on("end", () => response.end(REPLY)));
  const url = `${relay.origin}/webscrape/v1/scrape`;
  const headers = { "x-api-key": KEY };
  const curl = ["-s", "--noproxy", "*", "-d", "{}", "-H", `x-api-key: ${KEY}`, "-H", "expect: 100-continue", url];
  const replies = [
    await (await fetch(url, { method: "POST", headers, body: "{}" })).text(),
    JSON.stringify(
      (await axios.post(url, {}, { proxy: false, headers: { ...headers, "x-quota-watch-name": "café" } })).data,
    ),
    (await promisify(execFile)("curl", [...curl, "-H", "X-Quota-Watch-Name: 夜間"])).stdout,
  ];
  expect(replies).toEqual([REPLY, REPLY, REPLY]);
  const calls = v.parse(v.array(CallSchema), await relay.calls());
  const record = { keyId: keyIdOf("webscrape", KEY), endpoint: "POST /scrape", credits: 3, balance: 812 };
  expect(calls).toMatchObject(["scripts", "café", "夜間"].map((site) => ({ ...record, site })));
  expect(new Set(calls.map(({ id }) => id)).size).toBe(3);
  expect(new Set(calls.map(({ fingerprint }) => fingerprint)).size).toBe(1);
});

const huge = () => REPLY + " ".repeat(33 * 1024 * 1024);
test.each([
  ["gzip", "gzip", () => gzipSync(REPLY), "reported"],
  ["deflate", "deflate", () => deflateSync(REPLY), "reported"],
  ["bare deflate", "deflate", () => deflateRawSync(REPLY), "reported"],
  ["brotli", "br", () => brotliCompressSync(REPLY), "reported"],
  ["twice encoded", "gzip, br", () => brotliCompressSync(gzipSync(REPLY)), "reported"],
  ["damaged", "gzip", () => gzipSync(REPLY).subarray(0, 30), "price-list"],
  ["strangely encoded", "constructor", () => Buffer.from(REPLY), "price-list"],
  ["over 32 MB", "identity", () => Buffer.from(huge()), "price-list"],
  ["over 32 MB once unpacked", "gzip", () => gzipSync(huge()), "price-list"],
])("a reply that is %s passes as it is", async (_, encoding, make, costBasis) => {
  const bytes = make();
  const relay = await relayTo((_, response) => response.writeHead(200, { "content-encoding": encoding }).end(bytes));
  expect((await scrape(relay)).body.equals(bytes)).toBe(true);
  expect(await relay.calls()).toMatchObject([{ costBasis }]);
});

test("a throttle is logged and journalled, for the owner alone, with no key, query or target", async () => {
  const error = `Too many for "hidden-query" at https://hidden.example/page with ${KEY}`;
  const relay = await relayTo((_, response) =>
    response.writeHead(429).end(JSON.stringify({ error, limit: 5, retryAfterMs: 2_000 })),
  );
  const init = {
    method: "POST",
    headers: { authorization: `Bearer ${KEY}` },
    body: '{"urls":["https://hidden.example"]}',
  };
  for (const path of ["search?q=hidden-query", "crawl", "unknown/hidden-path"])
    await fetch(`${relay.origin}/serpex/api/${path}`, init);
  await expect.poll(() => relay.output.stdout.match(/Serpex 429 .* 5 a second\. Retry in 2/g), SLOW).toHaveLength(3);
  expect(await relay.calls()).toMatchObject(Array(3).fill({ refusal: { cause: "rate", limit: 5 } }));

  const paths = ["", ...readdirSync(relay.data, { recursive: true })].map((name) => join(relay.data, name));
  const files = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "utf8"));
  expect([...files, relay.output.stdout, relay.output.stderr].join()).not.toMatch(new RegExp(`hidden|${KEY}`));
  if (process.platform !== "win32") expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
});

test("a journal that cannot be written fails no call, says so once, and loses none", async () => {
  const relay = await relayTo((_, response) => response.end(REPLY));
  rmSync(join(relay.data, "journal"), { recursive: true });
  writeFileSync(join(relay.data, "journal"), "");
  for (let i = 0; i < 3; i++) expect(String((await scrape(relay)).body)).toBe(REPLY);
  expect(await relay.calls()).toEqual([]);
  rmSync(join(relay.data, "journal"));
  await scrape(relay);
  expect(await relay.calls()).toHaveLength(4);
  await expect.poll(() => relay.output.stderr, SLOW).toMatch(/^[^\n]*cannot be recorded[^\n]*\n[^\n]*again\.\n$/);
});

test("a closed standard output fails no call", async () => {
  const relay = await relayTo((_, response) => response.writeHead(429).end());
  relay.child.stdout.destroy();
  for (let i = 0; i < 3; i++) expect((await scrape(relay)).status).toBe(429);
  expect(await relay.calls()).toHaveLength(3);
});

test("a reader learns the journal's id, waits for the next call, and resumes after a kill", async () => {
  const upstream = await startServer((_, response) => response.end(REPLY));
  const first = await startRelay(upstream.origin);
  const { journal, ...start } = await first.page({ journal: "another", after: 7, waitMs: 60_000 });
  expect(start).toEqual({ protocol: 1, cursor: 0, more: false, calls: [], providers: [], guard: expect.anything() });
  expect(await first.page({ journal, after: 0, waitMs: 20 })).toEqual({ journal, ...start });
  expect(await first.page({ journal, protocol: 2 })).toEqual({ protocol: 1 });
  expect(await first.page({ journal, after: "x" })).toHaveProperty("error");

  const [{ cursor, calls }] = await Promise.all([first.page({ journal, after: 0, waitMs: 60_000 }), scrape(first)]);
  expect(calls).toHaveLength(1);
  await scrape(first, { "x-quota-watch-name": "before" });
  await first.page();
  await first.stop("SIGKILL");

  const second = await startRelay(upstream.origin, { data: first.data });
  await scrape(second, { "x-quota-watch-name": "after" });
  expect(second.code).toBe(first.code);
  expect(await second.calls(cursor)).toMatchObject([
    { site: "before", journal },
    { site: "after", journal },
  ]);
});
