import { expect, test, vi } from "vitest";
import { whichToUpdate } from "../../src/core/formats/relay";
import { problemOf } from "../../src/extension/background/problems";
import { finished, Host, keyId, paid, providerById, SCOUT, SERPEX, START } from "../core/support/host";

test("a relayed call of an unknown provider is counted as set aside, and taken in once the provider is known", async () => {
  const host = await Host.open(START, { shipped: { builtIn: [providerById("scout")], presets: [] } });
  await host.relay(SERPEX, paid(SERPEX, 3));
  expect(await host.figures()).toMatchObject({ accounts: [], setAside: { count: 1, unseen: 1 } });
  await host.send({ type: "dismiss-set-aside" });
  expect((await host.figures()).setAside).toEqual({ count: 1, unseen: 0 });

  const restored = await Host.open();
  await restored.restore(await host.backup());
  host.options = {};
  for (const each of [await host.restart(), restored]) {
    expect(await each.figures()).toMatchObject({
      accounts: [{ calls: 1, spent: { reported: 3 } }],
      setAside: { count: 0 },
    });
  }
});

test("a journal entry that fails its schema is kept whole, and spoils no other", async () => {
  const host = await Host.open();
  const [good, odd] = [1, 2].map((credits) => finished(SERPEX, paid(SERPEX, credits)));
  await host.takeJournal({ journal: "journal", cursor: 2, calls: [{ ...odd, costBasis: "bartered" }, good] });
  expect(await host.figures()).toMatchObject({ accounts: [{ calls: 1 }], setAside: { count: 1 } });
  expect(JSON.parse((await host.stored()).aside[0].json)).toMatchObject({ id: odd.id, costBasis: "bartered" });
});

test.each([
  ["keys", 1, 12],
  ["calls", 1, 5],
  ["profile", 1, 12],
  ["days", 0, 12],
  ["pools", 0, 12],
])("a damaged row of %s leaves %i set aside, and %i credits", async (table, count, reported) => {
  const host = await Host.open();
  for (const credits of [7, 5]) await host.spend(SCOUT, credits);
  await host.reports();
  const [row] = (await host.stored())[table];
  host.storage.tables[table].set(row.id, { id: row.id, startedAt: row.startedAt, day: row.day });
  expect(await (await host.restart()).figures()).toMatchObject({
    accounts: [{ spent: { reported } }],
    setAside: { count },
  });
});

test("an event that fails midway changes nothing, and a bug is not called a storage failure", async () => {
  const host = await Host.open();
  await host.spend(SCOUT, 7);
  const [before, stored] = [await host.reports(), await host.stored()];
  vi.spyOn(host.storage, "read").mockImplementation(async (table) => {
    if (table === "jobs") throw new Error("Unplugged");
    return [...host.storage.tables[table].values()];
  });
  const failure = await host.send({ type: "delete-account", account: keyId(SCOUT) }).catch(problemOf);
  expect(failure).toMatchObject({ kind: "storage", message: expect.stringContaining("Storage failed: Unplugged") });
  expect([await host.reports(), await host.stored()]).toEqual([before, stored]);
  expect(await host.apply({ type: "call" }).catch(problemOf)).toMatchObject({ kind: "bug" });
});

test("when the relay's protocol differs, the older side is named", () => {
  expect(whichToUpdate({ relay: 1, extension: 1 })).toBeUndefined();
  expect(whichToUpdate({ relay: 1, extension: 2 })).toMatch(/Update quota-watch/);
  expect(whichToUpdate({ relay: 2, extension: 1 })).toMatch(/Update the extension/);
});
