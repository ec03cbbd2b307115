import { cpSync, readFileSync } from "node:fs";
import { afterEach, describe, expect, test, vi } from "vitest";
import { RelayFigures } from "../../src/command/relay/figures/relay-figures";
import { incidentsOf } from "../../src/core/engine/derive/incidents";
import { totalOf } from "../../src/core/engine/derive/totals";
import { incidentReport } from "../../src/core/engine/report/incident-report";
import { SHIPPED } from "../../src/core/providers/shipped";
import { supportText } from "../../src/extension/ui/dashboard/throttles/support-text";
import { cleanUp, temporaryFolder } from "../command/support/relay-process";
import { Host, providerById, SCOUT, sent } from "./support/host";

// The engine and the command of d58fb4a wrote these files, in Auckland's time zone. Never edit them.
const pathOf = (name) => new URL(`../fixtures/release-0.3/${name}`, import.meta.url);
const fixture = (name) => readFileSync(pathOf(name), "utf8");
const WRITTEN_AT = Date.parse(JSON.parse(fixture("backup.json")).createdAt);

const WAYS = {
  backup: (host) => host.restore(fixture("backup.json")),
  profile(host) {
    for (const [table, { rows }] of Object.entries(JSON.parse(fixture("database.json")).tables))
      for (const row of rows) host.storage.tables[table].set(row.id, row);
  },
};

async function opened(way) {
  const host = await Host.open(WRITTEN_AT, { version: "0.3.0" });
  await WAYS[way](host);
  return host.restart();
}

const inOrderOfId = (accounts) => accounts.toSorted((a, b) => a.id.localeCompare(b.id));

/** Once the user has said that the pooled accounts do share a balance, all figures are those that release 0.3.0 showed. */
async function expectAskedAndThenAsBefore(reports, merge, before) {
  const pooled = before.find(({ sharesBalanceWith }) => sharesBalanceWith);
  const asked = (await reports()).filter(({ mayShareWith }) => mayShareWith.length > 0);
  expect(asked.map(({ id }) => id).sort()).toEqual([pooled.id, pooled.sharesBalanceWith].sort());

  await merge({ type: "merge", account: pooled.id, into: pooled.sharesBalanceWith });
  const joined = before.flatMap(({ id, sharesBalanceWith, label, keyHints, calls, spent, ...same }) => {
    if (id !== pooled.sharesBalanceWith) return sharesBalanceWith ? [] : { id, label, keyHints, calls, spent, ...same };
    const reported = spent.reported + pooled.spent.reported;
    return { id, calls: calls + pooled.calls, spent: { ...spent, reported }, ...same };
  });
  expect(inOrderOfId(await reports())).toMatchObject(inOrderOfId(joined));
}

afterEach(() => {
  vi.useRealTimers();
  return cleanUp();
});

describe.each(Object.keys(WAYS))("a %s of release 0.3.0", (way) => {
  test("asks about the accounts that were pooled, and keeps apart those whose merge was overruled", async () => {
    const host = await opened(way);
    const { setAside, settings } = await host.figures();
    expect([setAside.count, settings.ignoredSites]).toEqual([0, ["staging.test"]]);
    await expectAskedAndThenAsBefore(host.reports, host.send, JSON.parse(fixture("accounts.json")));
    const merged = await host.reports();
    await host.restore(fixture("backup.json"));
    expect(await host.reports()).toEqual(merged);
  });

  test("shows what is known of its aged-out incidents, and counts no want of credits as a throttle", async () => {
    const host = await opened(way);
    await host.restore(fixture("backup.json"));
    const days = (await host.engine.history()).days.filter(({ provider }) => provider === "serpex");
    expect(totalOf(days)).toMatchObject({ calls: 6, failures: 5, throttles: 3 });
    const incident = incidentReport(incidentsOf(days)[1], { provider: providerById("serpex") });
    expect(incident).toMatchObject({ count: 3, peak: null, headline: "Too fast: your plan allows 5 a second" });
    expect(supportText(incident, { providerName: "", keyHints: [], requestIds: [] })).toContain(
      "Endpoints: not recorded for 3 calls; the last was POST /crawl\n",
    );
  });

  test("still knows what an endpoint with no listed price has cost", async () => {
    const host = await opened(way);
    await host.reports();
    const { id } = await host.begin({ ...SCOUT, path: "/company" });
    expect((await host.engine.call(id)).expectedPrice).toBe(7);
  });
});

test("a relay's folder of release 0.3.0 gives its figures, its cap and the prices that it learned", async () => {
  const { generatedAt, accounts } = JSON.parse(fixture("relay-status.json"));
  vi.useFakeTimers({ now: Date.parse(generatedAt), toFake: ["Date"] });
  const data = temporaryFolder();
  cpSync(pathOf("relay"), data, { recursive: true });
  const figures = await RelayFigures.open(data, SHIPPED);
  const reports = async () => (await figures.report()).report.accounts;
  await expectAskedAndThenAsBefore(reports, (event) => figures.use((engine) => engine.apply(event)), accounts);
  expect((await figures.report()).report).toMatchObject({
    setAside: { count: 0 },
    problems: [],
    caps: [{ provider: "webscrape", credits: 100, spent: 4 }],
  });
  const call = sent({ ...SCOUT, path: "/company" });
  expect(figures.caps.holds.priceOf({ call })).toMatchObject({ estimate: 7, isFirst: false });
  await figures.close();
});
