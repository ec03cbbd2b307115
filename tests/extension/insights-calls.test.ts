import { describe, expect, test } from "vitest";
import { filterCalls } from "../../src/extension/ui/dashboard/insights/call-filter";
import { callsCsv, describeCredits } from "../../src/extension/ui/dashboard/insights/call-words";
import { findWaste } from "../../src/extension/ui/dashboard/insights/waste";

const call = (startedAt, more = {}) => ({
  id: String(startedAt),
  provider: "serpex",
  keyId: "k",
  keyHint: "a1b2",
  site: "shop.test",
  endpoint: "POST /search",
  fingerprint: "same",
  startedAt,
  endedAt: startedAt + 100,
  status: 200,
  credits: 1,
  costBasis: "reported",
  ...more,
});
const refused = (startedAt, status, cause, more) =>
  call(startedAt, { status, credits: 0, costBasis: "failed", refusal: cause && { cause }, ...more });
const throttled = refused(0, 429, "rate", { retryAt: 1_000 });

test.each([
  ["a retry inside the wait is early", [throttled, call(500)], { early: ["500"] }],
  ["a retry after the wait is fine", [throttled, call(1_000)], {}],
  ["a call already under way is no retry", [throttled, refused(50, 429, "rate")], {}],
  ["another request is no retry", [throttled, call(500, { fingerprint: "other" })], {}],
  ["another key's call is no retry", [throttled, call(500, { keyId: "j" })], {}],
  [
    "retrying a 402 is futile",
    [0, 1_000, 2_000].map((at) => refused(at, 402, "out-of-credits")),
    { futile: ["1000", "2000"] },
  ],
  ["retrying a faulty request is futile", [refused(0, 422), refused(500, 422)], { futile: ["500"] }],
  ["a retry that worked was not futile", [refused(0, 402, "out-of-credits"), call(500)], {}],
  ["trying again minutes later is no retry", [refused(0, 401, "bad-key"), refused(300_000, 401, "bad-key")], {}],
  ["retrying a server error is right", [refused(0, 500, "server-error"), refused(1_000, 500, "server-error")], {}],
  ["paying twice within the hour is a repeat", [call(0), call(60_000)], { repeat: ["60000"] }],
  ["a free repeat wastes nothing", [call(0), call(60_000, { credits: 0 })], {}],
  ["the same request hours later is no repeat", [call(0), call(7_200_000)], {}],
  ["calls with no fingerprint are never repeats", [0, 500].map((at) => call(at, { fingerprint: undefined })), {}],
])("%s", (_, calls, expected) => {
  const found = Object.entries(findWaste(calls.toReversed())).map(([kind, list]) => [kind, list.map(({ id }) => id)]);
  expect(Object.fromEntries(found)).toEqual({ early: [], futile: [], repeat: [], ...expected });
});

describe("the call log", () => {
  const calls = [
    throttled,
    call(500, { site: "Blog.test", requestId: "req_(7)" }),
    call(600, { fingerprint: "other", status: undefined, credits: 0, costBasis: "unpriced", site: null }),
    call(700, { keyId: "j" }),
    call(5_000),
  ];

  test.each([
    [{}, ["0", "500", "600"]],
    [{ outcome: "failed" }, ["0", "600"]],
    [{ outcome: "throttled" }, ["0"]],
    [{ outcome: "unpriced" }, ["600"]],
    [{ outcome: "early" }, ["500"]],
    [{ site: "shop.test" }, ["0"]],
    [{ q: " blog SEARCH " }, ["500"]],
    [{ q: "https://shop.test/cart" }, ["0"]],
    [{ q: "429" }, ["0"]],
    [{ q: "_(7" }, ["500"]],
    [{ q: ".*" }, []],
    [{ q: "Webscrape.ai" }, ["0", "500", "600"]],
    [{ q: "night shift" }, ["0", "500", "600"]],
    [{ q: "…a1b2" }, ["0", "500", "600"]],
    [{ q: "...a1b2 blog" }, ["500"]],
    [{ q: "no site" }, ["600"]],
    [{ q: "no reply" }, ["600"]],
    [{ q: "Reported" }, ["500"]],
    [{ q: "Jan 12:00:00 429" }, ["0"]],
    [{ q: "Feb" }, []],
  ])("the filter %j leaves %j", (query, ids) => {
    const titles = new Map([["k", "webscrape.ai Night shift"]]);
    expect(filterCalls(calls, new Set(["k"]), { from: 0, to: 5_000 }, query, titles).map(({ id }) => id)).toEqual(ids);
  });

  test("its heading keeps each provider's credits apart", () => {
    const providers = ["Scout", "Serpex"].map((name) => ({ id: name.toLowerCase(), name }));
    const mixed = [call(0), call(1, { provider: "scout", credits: 105 }), call(2, { credits: 5 })];
    expect(describeCredits(mixed, providers)).toBe("105 Scout and 6 Serpex credits");
    expect(describeCredits([call(0), refused(1, 429, "rate", { provider: "scout" })], providers)).toBe("1 credit");
    const unpriced = call(3, { credits: 0, costBasis: "unpriced" });
    expect(describeCredits([...mixed, unpriced], providers)).toBe("105 Scout and at least 6 Serpex credits");
  });

  test("its CSV keeps outside text as text, and an unknown cost blank", () => {
    const csv = callsCsv(
      [{ ...calls[2], site: "=cmd()" }],
      [{ providerName: "Serpex", label: 'My "key"', keys: [{ id: "k" }] }],
    );
    expect(csv.split("\r\n")[1]).toBe(
      `1970-01-01T00:00:00.600Z,Serpex,"My ""key""",…a1b2,POST /search,'=cmd(),,,,unpriced,100,`,
    );
  });
});
