import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { MemoryStorage } from "../../sandbox/memory-storage";
import { EVERY_ROW, StorageError } from "../../src/core/records/storage";
import { Store } from "../../src/core/records/store";

/** A write stays in flight until the test ends it. */
class SteppedStorage extends MemoryStorage {
  writes = [];

  write(changes) {
    return new Promise((resolve, reject) => {
      const end = (settle) => {
        settle();
        return nextTurn();
      };
      this.writes.push({
        ids: [...changes.values()].flatMap((rows) => [...rows.keys()]),
        succeed: () => end(() => resolve(super.write(changes))),
        fail: () => end(() => reject(new Error("Disk full"))),
      });
    });
  }
}

const row = (id, json = "1", at = 0) => ({ id, json, at, table: "calls" });

function setUp() {
  const storage = new SteppedStorage();
  const store = new Store(storage);
  const save = () => store.save().catch((error) => error);
  const put = async (id, json?) => {
    await store.run(() => store.put("aside", row(id, json)));
    void save();
    await nextTurn();
  };
  const read = async (source) =>
    (await source.read("aside", EVERY_ROW))
      .map(({ id, json }) => id + json)
      .sort()
      .join(" ");
  return { storage, store, writes: storage.writes, save, put, read };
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
  const { store, writes, save, put } = setUp();
  await put("a");
  await put("z");
  let resume = () => {};
  store.run(async () => {
    store.put("aside", row("b"));
    await new Promise((resolve) => (resume = resolve));
    store.put("aside", row("c"));
  });
  const next = vi.fn();
  store.run(next);
  void save();
  await writes[0].succeed();
  await writes[1].succeed();
  expect([writes[1].ids, writes.length, next.mock.calls.length]).toEqual([["z"], 2, 0]);
  resume();
  await nextTurn();
  expect([writes[2].ids, next.mock.calls.length]).toEqual([["b", "c"], 1]);
});

test("a task that throws leaves no trace, and stops no other", async () => {
  const { store, writes, put, read } = setUp();
  await store.run(() => store.hold("aside"));
  await put("a");
  const failing = store.run(() => {
    store.put("aside", row("a", "2"));
    store.put("aside", row("b"));
    throw new Error("Bad");
  });
  await expect(failing).rejects.toThrow("Bad");
  await put("c");
  await writes[0].succeed();
  expect([await read(store), store.inMemory("aside"), writes[1].ids]).toEqual(["a1 c1", [row("a"), row("c")], ["c"]]);
});

test("a failed write loses nothing, undoes no later change, and is tried again only by saving", async () => {
  const { storage, store, writes, save, read } = setUp();
  await store.run(() => ["a", "b", "c"].map((id) => store.put("aside", row(id))));
  const failing = save();
  await nextTurn();
  await store.run(() => [store.put("aside", row("a", "2")), store.delete("aside", "b")]);
  await writes[0].fail();
  await store.run(() => store.put("aside", row("d")));
  expect(await failing).toBeInstanceOf(StorageError);
  expect([writes.length, (await failing).message, await read(store)]).toEqual([1, "Disk full", "a2 c1 d1"]);

  const saving = save();
  await nextTurn();
  await writes[1].succeed();
  expect([await saving, await read(storage)]).toEqual([undefined, "a2 c1 d1"]);
});

test("a write that throws at once is a failed write like any other", async () => {
  const storage = new MemoryStorage();
  const store = new Store(storage);
  vi.spyOn(storage, "write").mockImplementationOnce(() => {
    throw new Error("Closed");
  });
  await store.run(() => store.put("aside", row("a")));
  await expect(store.save()).rejects.toThrow("Closed");
  await store.save();
  expect(await storage.count("aside")).toBe(1);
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
  const { storage, store, writes, save, put, read } = setUp();
  await put("a");
  await store.run(() => store.put("aside", row("b")));
  const clearing = store.run(() => store.clear());
  await writes[0][end]();
  await clearing;
  await save();
  expect([writes.length, await read(store), await read(storage)]).toEqual([1, "", ""]);
});

test("a damaged row is not given, but told of and left in storage", async () => {
  const storage = new MemoryStorage();
  storage.tables.aside.set("a", row("a", 7)).set("b", row("b"));
  const store = new Store(storage);
  expect(await store.run(() => store.read("aside", EVERY_ROW))).toEqual([row("b")]);
  await store.save();
  expect([await storage.count("aside"), store.unreadable]).toEqual([2, [{ table: "aside", row: row("a", 7) }]]);
});

test("a read gives the same before and after its rows are written, from memory or not", () => {
  const changes = fc.array(fc.tuple(fc.nat(9), fc.option(fc.nat(20))));
  const range = fc.record({ by: fc.constant("time"), from: fc.nat(99), to: fc.nat(220) });
  const apply = (store, list) =>
    store.run(() => {
      for (const [id, time] of list) {
        if (time === null) store.delete("aside", `${id}`);
        else store.put("aside", row(`${id}`, "", time * 10 + id));
      }
    });
  const inOrder = (rows) => rows.sort((a, b) => a.at - b.at);
  return fc.assert(
    fc.asyncProperty(changes, changes, range, fc.nat(150), async (stored, unwritten, asked, heldFrom) => {
      const storage = new MemoryStorage();
      const store = new Store(storage);
      await apply(store, stored);
      await store.save();
      await store.hold("aside", heldFrom);
      await apply(store, unwritten);
      const before = inOrder(await store.read("aside", asked));
      await store.save();
      expect(before).toEqual(inOrder(await storage.read("aside", asked)));
    }),
    { seed: 1, numRuns: 300 },
  );
});
