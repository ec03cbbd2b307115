/** Credits can be fractions, and adding them up must leave no dust. */
export const roundCredits = (credits: number) => Math.round(credits * 1e6) / 1e6 || 0;

export const sum = <Item>(items: readonly Item[], of: (item: Item) => number = Number) =>
  items.reduce((total, item) => total + of(item), 0);

/** Minus infinity for no items. Unlike spreading into `Math.max`, it takes any number of them. */
export const highest = <Item>(items: readonly Item[], of: (item: Item) => number | undefined = Number) =>
  items.reduce((most, item) => Math.max(most, of(item) ?? most), Number.NEGATIVE_INFINITY);

export const lowest = <Item>(items: readonly Item[], of: (item: Item) => number = Number) =>
  -highest(items, (item) => -of(item));

/** Many times faster than `flat`. */
export const concatenated = <Item>(lists: readonly (readonly Item[])[]) => ([] as Item[]).concat(...lists);

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Name>(items: Iterable<Item>, nameOf: (item: Item) => Name): Map<Name, [Item, ...Item[]]> {
  const groups = new Map<Name, [Item, ...Item[]]>();
  for (const item of items) {
    const name = nameOf(item);
    const group = groups.get(name);
    if (group) group.push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

/** The map's value for a key, which is made and stored if it has none. */
export function getOrMake<Key, Value>(
  map: Pick<Map<Key, Value>, "get"> & { set(key: Key, value: Value): unknown },
  key: Key,
  make: (key: Key) => Value,
): Value {
  const known = map.get(key);
  if (known !== undefined) return known;
  const made = make(key);
  map.set(key, made);
  return made;
}

/** How many items pass a test that holds only for the start of the list. */
export function countWhile<Item>(sorted: readonly Item[], test: (item: Item) => boolean): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(sorted[middle] as Item)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** For what follows from one object alone, which is never changed in place. */
export function memoized<Row extends object, Result>(derive: (row: Row) => Result): (row: Row) => Result {
  const known = new WeakMap<Row, Result>();
  return (row) => getOrMake(known, row, derive);
}

const lastResults = /* @__PURE__ */ new WeakMap<object, { inputs: readonly unknown[]; result: unknown }>();

/** Gives the owner's last result again for as long as its inputs are the very same. An owner has one kind of result. */
export function reused<Result>(owner: object, inputs: readonly unknown[], derive: () => Result): Result {
  const last = lastResults.get(owner);
  const stands = last?.inputs.length === inputs.length && last.inputs.every((input, index) => input === inputs[index]);
  const result = stands ? (last.result as Result) : derive();
  lastResults.set(owner, { inputs, result });
  return result;
}

/** The same in every locale. */
export const byId = (a: { id: string }, b: { id: string }) => (a.id < b.id ? -1 : Number(a.id > b.id));

export const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export const creditsOf = (spent: Record<"reported" | "estimated" | "elsewhere", number>) =>
  roundCredits(spent.reported + spent.estimated + spent.elsewhere);
