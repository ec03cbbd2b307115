import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { MemoryStorage } from "../../sandbox/memory-storage";
import { Store } from "../../src/core/ledger/store";

/** A write stays in flight until the test ends it. */
class SteppedStorage extends MemoryStorage {
  writes = [];

  write(changes) {
    const copy = structuredClone(changes);
    return new Promise((resolve, reject) => {
      const end = (settle) => {
        settle();
        return nextTurn();
      };
      this.writes.push({
        ids: [...copy.values()].flatMap((rows) => [...rows.keys()]),
        succeed: () => end(() => resolve(super.write(copy))),
        fail: () => end(() => reject(new Error("Disk full"))),
      });
    });
  }
}

function setUp() {
  const storage = new SteppedStorage();
  const store = new Store(storage);
  const put = (id, value = "1") => store.run(() => store.put("secrets", { id, value })).then(() => nextTurn());
  const read = async (source) => (await source.query("secrets", {})).map(({ id, value }) => id + value).join(" ");
  return { storage, store, writes: storage.writes, put, read };
}

test("one write is in flight, and the next gathers behind it", async () => {
  const { storage, store, writes, put, read } = setUp();
  await put("a");
  await put("b");
  await put("a", "2");
  expect([writes.length, await read(store), await read(storage)]).toEqual([1, "a2 b1", ""]);
  await writes[0].succeed();
  expect([writes[1].ids, await read(store), await read(storage)]).toEqual([["b", "a"], "a2 b1", "a1"]);
  await writes[1].succeed();
  expect([writes.length, await read(storage)]).toEqual([2, "a2 b1"]);
});

test("half a task is never written, and the next task waits for it", async () => {
  const { store, writes, put } = setUp();
  await put("a");
  let resume = () => {};
  store.run(async () => {
    store.put("secrets", { id: "b", value: "" });
    await new Promise((resolve) => (resume = resolve));
    store.put("secrets", { id: "c", value: "" });
  });
  const next = vi.fn();
  store.run(next);
  await writes[0].succeed();
  expect([writes.length, next.mock.calls.length]).toEqual([1, 0]);
  resume();
  await nextTurn();
  expect([writes[1].ids, next.mock.calls.length]).toEqual([["b", "c"], 1]);
});

test("a task that throws stops no other", async () => {
  const { store, writes, put } = setUp();
  await expect(store.run(() => Promise.reject(new Error("Bad")))).rejects.toThrow("Bad");
  await put("a");
  expect(writes).toHaveLength(1);
});

test("a failed write loses nothing, undoes no later change, and is tried again only by saving", async () => {
  const { storage, store, writes, put, read } = setUp();
  store.onFailureChange = vi.fn();
  await store.run(() => ["a", "b", "c"].map((id) => store.put("secrets", { id, value: "1" })));
  await put("a", "2");
  await store.run(() => store.delete("secrets", "b"));
  await writes[0].fail();
  await put("d");
  expect([writes.length, store.failure.message, await read(store)]).toEqual([1, "Disk full", "a2 c1 d1"]);

  const failing = store.save().catch((error) => error.message);
  await nextTurn();
  await writes[1].fail();
  expect(await failing).toBe("Disk full");

  const saving = store.save();
  await nextTurn();
  await writes[2].succeed();
  await saving;
  expect([store.failure, await read(storage)]).toEqual([undefined, "a2 c1 d1"]);
  expect(store.onFailureChange).toHaveBeenCalledTimes(2);
});

test("a write that throws at once is a failed write like any other", async () => {
  const storage = new MemoryStorage();
  const store = new Store(storage);
  vi.spyOn(storage, "write").mockImplementationOnce(() => {
    throw new Error("Closed");
  });
  await store.run(() => store.put("secrets", { id: "a", value: "1" }));
  await nextTurn();
  expect(store.failure.message).toBe("Closed");
  await store.save();
  expect(await storage.count("secrets")).toBe(1);
});

test("saving waits for the write in flight and the one behind it", async () => {
  const { store, writes, put } = setUp();
  await put("a");
  await put("b");
  const saved = vi.fn();
  store.save().then(saved);
  await writes[0].succeed();
  expect(saved).not.toHaveBeenCalled();
  await writes[1].succeed();
  expect(saved).toHaveBeenCalled();
});

test.each(["succeed", "fail"])("clearing leaves nothing, though the write in flight may %s", async (end) => {
  const { storage, store, writes, put, read } = setUp();
  await put("a");
  await put("b");
  const clearing = store.run(() => store.clear());
  await writes[0][end]();
  await clearing;
  await nextTurn();
  expect([writes.length, await read(store), await read(storage)]).toEqual([1, "", ""]);
});

test("a damaged row is set aside and told of", async () => {
  const storage = new MemoryStorage();
  const rows = new Map(Object.entries({ a: { id: "a", value: 7 }, b: { id: "b", value: "" } }));
  await storage.write(new Map([["secrets", rows]]));
  const store = new Store(storage);
  store.onDamage = vi.fn();
  expect(await store.run(() => store.query("secrets"))).toEqual([{ id: "b", value: "" }]);
  await store.save();
  expect([await storage.count("secrets"), store.onDamage.mock.calls.length]).toEqual([1, 1]);
});

test("a query gives the same before and after its rows are written", () => {
  const changes = fc.array(fc.tuple(fc.nat(9), fc.option(fc.nat(20))));
  const query = fc.record(
    {
      index: fc.constant("time"),
      from: fc.nat(99),
      to: fc.nat(220),
      limit: fc.integer({ min: 1, max: 5 }),
      newestFirst: fc.boolean(),
    },
    { requiredKeys: ["index"] },
  );
  const apply = (store, list) => {
    for (const [id, time] of list) {
      const row = { id: `${id}`, keyId: "k", credits: 1, from: 0, to: time * 10 + id, lagMs: 0, typed: false };
      if (time === null) store.delete("readings", row.id);
      else store.put("readings", row);
    }
  };
  return fc.assert(
    fc.asyncProperty(changes, changes, query, async (stored, unwritten, asked) => {
      const storage = new MemoryStorage();
      const store = new Store(storage);
      apply(store, stored);
      await store.save();
      apply(store, unwritten);
      const before = await store.query("readings", asked);
      await store.save();
      expect(before).toEqual(await storage.query("readings", asked));
    }),
    { seed: 1, numRuns: 300 },
  );
});
