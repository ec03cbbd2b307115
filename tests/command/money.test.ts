import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { identityOf } from "../../src/command/relay/data-folder/data-folder";
import { journalIn } from "../../src/command/relay/data-folder/journal";
import { logRun } from "../../src/command/relay/data-folder/run-log";
import { keyIdOf } from "../../src/core/metering/key-id";
import { DAY_MS, HOUR_MS, MINUTE_MS, toIso, utcMonthStart } from "../../src/core/utilities/time";
import { fetching, useCommand } from "./support/made-up-hosts";

const world = useCommand();
const requests = (account, count) => Array.from({ length: count }, () => account.request());
const report = async (...options) => JSON.parse((await world.ask("report", "--json", ...options)).stdout);
const figures = ({ rows }) => rows.map(({ name, provider, credits, usd }) => [name, provider, credits, usd]);

const monthStart = (monthsAgo) => utcMonthStart(Date.now(), -monthsAgo);
const monthName = (monthsAgo) => toIso(monthStart(monthsAgo)).slice(0, 7);

/** Each is `[provider, script, time, credits]`, and perhaps more fields. */
function withPastCalls(...past) {
  mkdirSync(world.data, { recursive: true });
  const { journalId } = identityOf(world.data);
  const journal = journalIn(world.data);
  for (const [provider, site, startedAt, credits, more] of past) {
    const key = { keyId: keyIdOf(provider, "a key"), keyHint: "8f3a" };
    const reply = { endedAt: startedAt + 300, status: 200, body: "read", credits, costBasis: "reported" };
    const asked = { provider, site, startedAt, endpoint: "POST /search", slots: 1, journal: journalId };
    journal.append({ id: randomUUID(), ...key, ...asked, ...reply, ...more });
  }
  journal.close();
}

test("with prices, each report has costs and one total, which names what it leaves out", async () => {
  const [one, other] = [1, 2].map(() => world.sandbox.serpex.createAccount());
  const [webscrape, scout] = [world.sandbox.webscrape.createAccount(), world.sandbox.scout.createAccount()];
  await world.run(fetching(...requests(one, 30), ...requests(webscrape, 10)), { options: ["--name", "nightly"] });
  await world.run(fetching(...requests(other, 20), scout.request()), { options: ["--name", "agent"] });
  expect((await world.ask("report")).stdout).not.toMatch(/Cost|Total|\$/);
  expect((await report()).total).toEqual({ usd: null, leftOut: ["serpex", "webscrape", "scout"] });

  await world.ask("set", "--price", "serpex=$8,00", "--price", "webscrape.ai=20");
  const usd = ((one.books.spent + other.books.spent) * 8 + webscrape.books.spent * 20) / 1_000;
  for (const by of ["script", "run", "endpoint", "key", "day", "month", "machine"]) {
    expect((await report("--by", by)).total, by).toEqual({ usd, leftOut: ["scout"] });
  }
  expect(figures(await report("--by", "key")).slice(0, 2)).toEqual([
    [`…${one.key.slice(-4)}`, "serpex", 30, 0.24],
    [`…${other.key.slice(-4)}`, "serpex", 20, 0.16],
  ]);
  const { stdout } = await world.ask("report");
  expect(stdout).toMatch(/Serpex: 50 credits in 50 calls, for \$0.40\nScript .* Cost .*\nnightly +30 +0 +30 +\$0.24 /);
  expect(stdout).toMatch(
    /Total: \$0.60, without Scout, which has no price\nScript +Cost\nnightly +\$0.44\nagent +\$0.16\n$/,
  );

  await world.ask("set", "--price", "serpex=none");
  expect((await report()).total).toEqual({ usd: 0.2, leftOut: ["serpex", "scout"] });
});

test("what each job cost in a month is one command, by the UTC month, as a table or as CSV", async () => {
  withPastCalls(
    ["serpex", "nightly", monthStart(2) - MINUTE_MS, 7],
    ["serpex", "nightly", monthStart(2) + MINUTE_MS, 1_000],
    ["serpex", "agent", monthStart(1) - MINUTE_MS, 500],
    ["serpex", "agent", monthStart(1) + MINUTE_MS, 9],
  );
  await world.ask("set", "--price", "serpex=0.80");
  const month = ["--since", monthName(2), "--until", monthName(2)];
  const expected = [
    ["nightly", "serpex", 1_000, 0.8],
    ["agent", "serpex", 500, 0.4],
  ];
  expect([figures(await report(...month)), figures(await report("--until", monthName(2)))]).toEqual([
    expected,
    expected,
  ]);
  expect((await world.ask("report", ...month)).stdout).toMatch(/^From .* to .*Total: \$1.20\n$/s);
  expect((await world.ask("report", ...month, "--csv")).stdout).toMatch(/,usd\r\nnightly,serpex,1,1000,.*,0.8\r\n/);

  const months = [
    [monthName(3), "serpex", 7, 0.0056],
    [monthName(2), "serpex", 1_500, 1.2],
    [monthName(1), "serpex", 9, 0.0072],
  ];
  expect(figures(await report("--by", "month"))).toEqual(months);
  expect(figures(await report("--by", "month", "--since", "400d"))).toEqual(months);
  const midMonth = `${monthName(2)}-15`;
  expect(figures(await report("--by", "month", "--since", midMonth, "--until", midMonth))).toEqual([months[1]]);
  // These tests' local days begin half a day before UTC's.
  expect(figures(await report("--since", `${monthName(1)}-01`, "--until", `${monthName(1)}-01`))).toEqual([
    ["agent", "serpex", 509, 0.4072],
  ]);
});

test("Scout's price is its plan's, and a month with overage comes to its bill", async () => {
  withPastCalls(
    ["scout", "nightly", monthStart(2) + DAY_MS, 550],
    ["scout", "nightly", monthStart(1) + DAY_MS, 12_000],
    ["scout", "agent", monthStart(1) + 20 * DAY_MS, 4_000],
  );
  await world.ask("set", "--plan", "scout=builder");
  const bill = 29 + 94.5;
  expect(figures(await report("--by", "month"))).toEqual([
    [monthName(2), "scout", 550, 2.9],
    [monthName(1), "scout", 16_000, bill],
  ]);
  const byScript = (await report("--since", monthName(2))).rows.map(({ usd }) => usd);
  expect(byScript).toEqual([2.9 + bill * 0.75, bill * 0.25]);
  expect((await report("--since", `${monthName(1)}-10`)).total.usd).toBe(bill * 0.25);
  await world.ask("set", "--price", "scout=1");
  expect((await report("--since", monthName(2))).total.usd).toBe(16.55);
});

test("runs are counted alike with their index, without it and with a damaged one, and a call that is there twice counts once", async () => {
  const at = Date.now() - HOUR_MS;
  const [id, runIds] = [randomUUID(), [randomUUID()]];
  const cutOff = { id, runIds, status: undefined, body: undefined, costBasis: "unpriced" };
  withPastCalls(["serpex", "nightly", at, 0, cutOff], ["serpex", "nightly", at + 1, 2, { runIds }]);
  withPastCalls(["serpex", "nightly", at, 5, { id, runIds }]);
  const rows = [{ name: "nightly", calls: 2, credits: 7, unpriced: 0, refused: null }];
  expect((await report("--by", "run")).rows).toMatchObject(rows);
  const index = join(world.data, "run-index");
  expect(readdirSync(index)).toHaveLength(2);
  for (const name of readdirSync(index)) writeFileSync(join(index, name), "{");
  expect((await report("--by", "run")).rows).toMatchObject(rows);
  rmSync(index, { recursive: true });
  expect((await report("--by", "run")).rows).toMatchObject(rows);
});

test("a run whose calls have left the journal is not said to have made none", async () => {
  withPastCalls();
  logRun(world.data, { id: "old", name: "old", startedAt: Date.now() - 30 * DAY_MS - HOUR_MS });
  logRun(world.data, { id: "new", name: "new", startedAt: Date.now() - 29 * DAY_MS });
  expect((await report("--by", "run", "--since", "40d")).rows).toMatchObject([{ name: "new", provider: null }]);
});

test("calls that have left the journal have a row, so that a report by run adds up like any other", async () => {
  const longAgo = Date.now() - 35 * DAY_MS;
  const throttled = { status: 429, refusal: { cause: "rate" }, costBasis: "failed" };
  withPastCalls(["serpex", "gone", longAgo, 1_000], ["serpex", "gone", longAgo + 1, 0, throttled]);
  withPastCalls(["serpex", "old", longAgo + HOUR_MS, 200, { runIds: ["old"] }]);
  withPastCalls(["serpex", "new", Date.now() - HOUR_MS, 30, { runIds: ["new"] }]);
  await world.ask("set", "--price", "serpex=1");
  const byRun = (since) => report("--by", "run", "--since", since);
  expect((await byRun("40d")).rows.map(({ name }) => name)).toEqual(["new", "old", "Outside any run"]);
  await world.ask("stop");

  const journal = join(world.data, "journal");
  rmSync(join(journal, readdirSync(journal).sort()[0]));
  expect(await byRun("40d")).toMatchObject({
    rows: [
      { name: "new", credits: 30 },
      { name: "old", credits: 200 },
      { name: "Runs no longer kept", calls: 2, credits: 1_000, throttles: 1, usd: 1, startedAt: null },
    ],
    total: { usd: 1.23 },
  });
  expect(figures(await byRun("7d"))).toEqual([["new", "serpex", 30, 0.03]]);
  const { stdout } = await world.ask("report", "--by", "run", "--since", "40d");
  expect(stdout).toMatch(/Serpex: 1,230 credits in 4 calls.*\nRuns no longer kept +2 +1 +1,000 /s);
});

test("names in any script, and emoji, line up", async () => {
  const names = ["plain", "夜間の仕事", "🤖 agent", "cafe\u0301", "수집기"];
  withPastCalls(...names.map((name) => ["serpex", name, Date.now() - HOUR_MS, 1]));
  const lines = (await world.ask("report")).stdout.split("\n").filter((line) => line.includes("%"));
  expect(lines).toContain("夜間の仕事      1          0        1    20%  ████");
  expect(lines.map((line) => stringWidth(line))).toEqual(names.map(() => 50));
});
