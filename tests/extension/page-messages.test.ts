import fc from "fast-check";
import { expect, test } from "vitest";
import { withBody } from "../../src/core/metering/finish-call";
import { SHIPPED } from "../../src/core/providers/shipped";
import { BodyMatcher } from "../../src/extension/capture/body-matcher";
import { readPageMessage } from "../../src/extension/capture/read-page-message";
import { Host, headed, providerById, SCOUT, WEBSCRAPE } from "../core/support/host";

const PAGE = { origin: "https://shop.test", tabId: 7 };
const urlOf = ({ provider, path }) => providerById(provider).origin + providerById(provider).basePath + path;

async function openPage() {
  const host = await Host.open();
  const matcher = new BodyMatcher();
  return {
    host,
    async headers(call, request, status = 200) {
      const event = { url: urlOf(request), statusCode: status, tabId: PAGE.tabId };
      await host.update(call, (before) =>
        matcher.expectBody("salt", headed(before, { status }, host.now), event, PAGE.origin),
      );
    },
    async body(request, tapped, sender = PAGE) {
      const body = { url: urlOf(request), status: 200, after: 0, before: host.now, ...tapped };
      const bodies = readPageMessage({ type: "bodies", bodies: JSON.stringify([body]) }) ?? [];
      const { recentCalls } = await host.engine.watching();
      for (const { id, provider, fields } of matcher.match("salt", SHIPPED.builtIn, recentCalls(), bodies, sender)) {
        await host.update({ id }, (call) => withBody(provider, call, fields));
      }
    },
  };
}

test("a body that comes before its headers is kept for them", async () => {
  const { host, headers, body } = await openPage();
  const call = await host.begin(SCOUT);
  await body(SCOUT, { fields: { credits: 4 } });
  await headers(call, SCOUT);
  expect((await host.report(SCOUT)).spent).toMatchObject({ reported: 4, estimated: 0 });
});

test("bodies that are read in the other order go to the keys that asked", async () => {
  const { host, headers, body } = await openPage();
  const other = { ...SCOUT, key: "sk_scout_zzzz" };
  for (const request of [SCOUT, other]) await headers(await host.begin(request), request);
  await body(other, { keyHint: "zzzz", fields: { credits: 9 } });
  await body(SCOUT, { keyHint: "aaaa", fields: { credits: 2 } });
  expect((await host.reports()).map(({ spent }) => spent.reported)).toEqual([2, 9]);
});

test.each([
  ["another origin", {}, { ...PAGE, origin: "https://other.test" }],
  ["another tab", {}, { ...PAGE, tabId: 8 }],
  ["another status", { status: 201 }, PAGE],
  ["a request of another length", { sentLength: 99 }, PAGE],
  ["a request made after the reply came", { after: Date.UTC(2030, 0) }, PAGE],
  ["before the reply came, as from the cache", { before: 1 }, PAGE],
])("a body from %s changes nothing", async (_, tapped, sender) => {
  const { host, headers, body } = await openPage();
  await headers(await host.begin(SCOUT), SCOUT);
  await body(SCOUT, { fields: { credits: 900 }, ...tapped }, sender);
  expect((await host.report(SCOUT)).spent).toMatchObject({ reported: 0, estimated: 1 });
});

test("no message makes the reader throw", () => {
  const bodies = fc.oneof(fc.json(), fc.string(), fc.anything());
  const message = fc.oneof(fc.anything(), fc.record({ type: fc.constant("bodies"), bodies }));
  fc.assert(
    fc.property(message, (given) => void expect(readPageMessage(given) ?? []).toEqual([])),
    { seed: 1, numRuns: 300 },
  );
});

test("damaged bodies leave every figure a number, and none negative", async () => {
  const value = fc.oneof(fc.double(), fc.integer(), fc.string(), fc.jsonValue({ maxDepth: 1 }));
  const fields = fc.dictionary(fc.constantFrom(...providerById("webscrape").fields), value, { maxKeys: 5 });
  const damage = fc.dictionary(fc.constantFrom("url", "after", "before", "length", "keyHint"), value, { maxKeys: 1 });
  const replies = fc.array(fc.tuple(fc.constantFrom(200, 402, 429), fields, damage), { maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(replies, async (given) => {
      const { host, headers, body } = await openPage();
      for (const [status, fields, damaged] of given) {
        await headers(await host.begin(WEBSCRAPE), WEBSCRAPE, status);
        await body(WEBSCRAPE, { status, fields, ...damaged });
      }
      const reports = await host.reports();
      JSON.stringify(reports, (name, figure) => {
        if (typeof figure === "number") expect(figure >= 0 && Number.isFinite(figure), name).toBe(true);
        return figure;
      });
      expect(reports[0]?.calls ?? 0).toBe(given.length);
    }),
    { seed: 2, numRuns: 150 },
  );
});
