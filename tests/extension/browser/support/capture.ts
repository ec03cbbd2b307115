import type { Page } from "puppeteer-core";
import { expect } from "vitest";
import { call } from "../../../../sandbox/browser/page-calls";
import { gate } from "../../../../sandbox/servers/exchange";
import type { Routes } from "../../../../sandbox/servers/site";
import type { ApiRequest } from "../../../../sandbox/simulators/apis";
import type { World } from "./each-browser";

/** A page on localhost, where replies are read from the first call on, however fast they come. */
export const openLocalPage = async (world: World, routes?: Routes) =>
  world.openSite(await world.sandbox.localSite(routes));

/** Has a site make one call, with a key of its own, so that its later pages are read from their first line. */
export async function introduceSite(world: World, origin: string): Promise<void> {
  const account = world.sandbox.scout.createAccount();
  const page = await world.openSite(`${origin}/introduction`);
  await call(page, account.request());
  await expectAccount(world, account, { calls: 1 });
  const blank = await world.extension.blankPage();
  const registered = () =>
    blank.evaluate(async () => JSON.stringify(await chrome.scripting.getRegisteredContentScripts()));
  await expect.poll(registered).toContain(new URL(origin).hostname);
  await page.close();
}

/** Has the next request priced at once, but answered only when the gate opens. */
export function holdNext(api) {
  const held = gate();
  api.script(async (request) => ({ ...(await api.simulate(request)), hold: held.opened }));
  return held;
}

export const expectAccount = (world: World, account: { key: string }, figures: object) =>
  expect.poll(() => world.extension.accountOf(account)).toMatchObject(figures);

export const spent = (reported: number, estimated = 0) => ({ reported, estimated, elsewhere: 0 });

export const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));

/** They cost 1, 3 and 5. */
export const threeScrapes = (account: { request(path: string, body: object): ApiRequest }) => [
  account.request("/scrape", { website_url: "https://example.com/" }),
  account.request("/scrape", { website_url: "https://example.com/", stealth: true }),
  account.request("/smartscraper", { website_url: "https://example.com/" }),
];

export const AFTER_THREE_SCRAPES = {
  calls: 3,
  unpricedCalls: 0,
  spent: spent(9),
  remaining: { credits: 491, source: "reported" },
  incidents: [],
};

/** Shows that something did not happen: what came before this call has been dealt with once it is in the report. */
export async function settle(world: World, page: Page): Promise<void> {
  const account = world.sandbox.scout.createAccount();
  await call(page, account.request());
  await expectAccount(world, account, { calls: 1, spent: spent(1) });
}

export async function expectOneNotification(world: World, page: Page): Promise<void> {
  await expect.poll(() => world.extension.notifications()).not.toEqual([]);
  await settle(world, page);
  expect(await world.extension.notifications()).toHaveLength(1);
}

export const accountsOf = async (world: World, provider: string) =>
  (await world.extension.report()).accounts.filter((account) => account.provider === provider);

/** The rows of one of the extension's tables. */
export async function storedRows(world: World, table: string) {
  const blank = await world.extension.blankPage();
  const text = await blank.evaluate(async (table) => {
    const result = <Value>(request: IDBRequest<Value>) =>
      new Promise<Value>((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const [first] = await indexedDB.databases();
    const database = await result(indexedDB.open(first?.name ?? ""));
    const rows = await result(database.transaction(table).objectStore(table).getAll());
    database.close();
    return JSON.stringify(rows);
  }, table);
  return JSON.parse(text);
}

/** Bytes in use after a full collection, in a Chrome page or worker. */
export async function heapBytes(target: { createCDPSession: Page["createCDPSession"] }): Promise<number> {
  const session = await target.createCDPSession();
  await session.send("HeapProfiler.collectGarbage");
  const { usedSize } = await session.send("Runtime.getHeapUsage");
  await session.detach();
  return usedSize;
}

/** The tracked keys, in the form in which they are stored. */
export const storedSecrets = async (world: World) =>
  (await storedRows(world, "tracking")).flatMap(({ secret }) => secret ?? []);
