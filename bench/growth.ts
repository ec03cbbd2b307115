import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Agent, request } from "undici";
import { call } from "../sandbox/browser/page-calls";
import { MemoryStorage } from "../sandbox/memory-storage";
import { sampleAccounts, sampleBackup, sampleEngine } from "../sandbox/sample-history";
import { USUAL_SIZE } from "../sandbox/sample-history-events";
import { ACME_DEFINITION } from "../sandbox/simulators/acme";
import { APIS } from "../sandbox/simulators/apis";
import { migrateProfile } from "../src/core/earlier-releases/format-1/profile";
import { Engine } from "../src/core/engine/engine";
import { SHIPPED } from "../src/core/providers/shipped";
import { DAY_MS } from "../src/core/utilities/time";
import { cleanUp, startRelay } from "../tests/command/support/relay-process";
import { Host, WEBSCRAPE } from "../tests/core/support/host";
import { restoreByFile } from "./dashboard-timers";
import { growthRows, madeOnce, type Steps } from "./growth-rows";
import type { Row } from "./rows";
import { backgroundProcess, onStage } from "./stage";

async function timed(task: () => unknown): Promise<number> {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

const sizeAt = (scale: number) => (scale === 1 ? USUAL_SIZE : { calls: USUAL_SIZE.calls * scale, days: 400 });

const backupOf = madeOnce((scale) => sampleBackup(Date.now(), sizeAt(scale)));

/** 6,000 kept calls over 62 days, or 60,000 over 400. */
const history: Steps = (scale) =>
  onStage(async ({ sandbox, withExtension }) => {
    const [backup, session] = [await backupOf(scale), await withExtension("chrome")];
    const { extension } = session;
    const send = (message) => timed(() => extension.send(message));
    const { peakMemoryMb } = backgroundProcess(session);
    const idleMb = peakMemoryMb();
    const restore = await timed(() => restoreByFile(extension, backup));
    const [scout, webscrape] = await Promise.all(sampleAccounts(Date.now()).map((each) => extension.accountOf(each)));
    const { key } = sandbox.webscrape.createAccount({ balance: webscrape.remaining.credits });
    const { account: into } = await extension.send({ type: "track", provider: "webscrape", key });
    return {
      "Restore a backup": restore,
      "Export a backup": await send({ type: "export-file", format: "backup" }),
      "Export totals as CSV": await send({ type: "export-file", format: "csv" }),
      "Type a balance": await send({ type: "set-balance", account: scout.id, credits: 100 }),
      Merge: await send({ type: "merge", account: webscrape.id, into }),
      "Undo it": await send({ type: "undo-merge", keyId: webscrape.id }),
      "Peak memory added by those, in MB": peakMemoryMb() - idleMb,
    };
  });

/** 2,000 calls, or 20,000. */
const backlog: Steps = (scale) =>
  onStage(async ({ sandbox, withExtension }) => {
    const relay = await startRelay(sandbox.origins);
    const { url, ...sent } = sandbox.webscrape.createAccount({ balance: 1_000_000 }).request();
    const dispatcher = new Agent({ connections: 8 });
    const relayed = url.replace(APIS.webscrape.origin, `${relay.origin}/webscrape`);
    const send = async () => (await request(relayed, { ...sent, dispatcher })).body.dump();
    for (let count = 0; count < 2_000 * scale; count += 8) await Promise.all(Array.from({ length: 8 }, send));
    await dispatcher.close();
    const { extension } = await withExtension("chrome");
    const scrape = () => fetch(`${relay.origin}/metrics`, { headers: { authorization: `Bearer ${relay.code}` } });
    await scrape();
    return {
      "Scrape the metrics": await timed(scrape),
      "Catch up on a relay's calls": await timed(() => extension.send({ type: "pair", link: relay.link })),
    };
  }).finally(cleanUp);

const accountsBackupOf = madeOnce(async (scale) => {
  const host = await Host.open(Date.now() - 30 * DAY_MS);
  for (let day = 0; day < 30; day++, host.now += DAY_MS - 60_000) {
    for (let key = 0; key < 20 * scale; key++)
      await host.spend({ ...WEBSCRAPE, key: `wsg_live_${key}` }, 5, 1_000 * (key + 1) - 5 * day);
    await host.tidy();
  }
  return host.backup();
});

/** 20 accounts, or 200, each used on 30 days. */
const accounts: Steps = (scale) =>
  onStage(async ({ withExtension }) => {
    const { extension } = await withExtension("chrome");
    const text = await accountsBackupOf(scale);
    const restore = await timed(() => extension.send({ type: "restore", text }));
    const [{ id }] = (await extension.report()).accounts;
    return {
      "Restore many accounts": restore,
      "Rename one of them": await timed(() => extension.send({ type: "update-account", account: id, name: "One" })),
      "Open the popup on them": await timed(async () => (await extension.openPopup()).waitForSelector(".figure")),
    };
  });

/** 5 definitions, or 50. */
const definitions: Steps = (scale) =>
  onStage(async ({ sandbox, withExtension }) => {
    const { extension, openSite } = await withExtension("chrome");
    const add = (definition) => extension.send({ type: "add-provider", definition });
    for (let index = 1; index < 5 * scale; index++)
      await add({ ...ACME_DEFINITION, id: `api-${index}`, base: `https://api-${index}.test` });
    const adding = await timed(() => add(ACME_DEFINITION));
    const [account, page] = [sandbox.acme.createAccount(), await openSite(await sandbox.localSite())];
    await extension.stopBackground();
    return {
      "Add one more definition": adding,
      "Wake and count a call among them": await timed(() =>
        call(page, account.request()).then(() => extension.accountOf(account)),
      ),
    };
  });

/** In Node: a profile of format 1 with 6,000 calls, or 60,000. */
const migration: Steps = async (scale) => {
  const fixture = (name) => JSON.parse(readFileSync(`tests/fixtures/format-1/long-use/${name}.json`, "utf8"));
  const tables = Object.fromEntries(Object.entries(fixture("database").tables).map(([name, { rows }]) => [name, rows]));
  const { calls } = tables;
  tables.calls = Array.from({ length: 6_000 * scale }, (_, index) => ({
    ...calls[index % calls.length],
    id: `${index}`,
  }));
  const now = Date.parse(fixture("backup").createdAt);
  const newId = () => crypto.randomUUID();
  const engine = new Engine({ storage: new MemoryStorage(), shipped: SHIPPED, version: "", now: () => now, newId });
  const seal = async (key: string) => key;
  return {
    "Migrate a profile": await timed(() => migrateProfile(tables, { engine, providers: SHIPPED.builtIn, now, seal })),
  };
};

/** In Node: format 2 needs no migration, but another release works all the figures out again. */
const update: Steps = async (scale) => {
  const storage = new MemoryStorage();
  await sampleEngine(Date.now(), sizeAt(scale), storage);
  const engine = new Engine({ storage, shipped: SHIPPED, version: "later", now: Date.now, newId: randomUUID });
  return { "First report after an update": await timed(() => engine.report()) };
};

export async function benchGrowth(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const steps of [history, backlog, accounts, definitions, migration, update])
    rows.push(...(await growthRows(steps)));
  return rows;
}
