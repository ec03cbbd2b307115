import type { Context } from "../records/context";
import type { Day } from "../records/day";
import type { EndpointNews, Key, Link } from "../records/key";
import { isLackOfRoom, isThrottle } from "../records/outcome";
import { CELLS } from "../records/packed";
import { EVERY_ROW } from "../records/storage";
import { groupBy, highest } from "../utilities/lists";

/** A merge that balances had overruled must not come into force, so that verdict becomes an answer. Any other pair is asked about. */
function answersOf({ sharing = [] }: Key, at: number): Link[] {
  const newest = [...groupBy(sharing, ({ keyId }) => keyId).values()].map(([verdict]) => verdict);
  return newest.flatMap(({ keyId, shared }) => (shared ? [] : { keyId, at, kind: "separate" as const }));
}

function withLastCostListed({ lastCost, ...news }: EndpointNews): EndpointNews {
  return lastCost === undefined ? news : { ...news, costs: [...(news.costs ?? []), { reported: lastCost }] };
}

/** These keys, without the fields that only releases up to 0.3 wrote. */
export function upgradedKeys(keys: readonly Key[]): Key[] {
  const dates = keys.flatMap(({ lastSeenAt, links }) => [lastSeenAt, ...links.map(({ at }) => at)]);
  const afterAll = highest(dates) + 1;
  return keys.map((key) => {
    const { sharing, ...rest } = key;
    if (!sharing) return key;
    const answers = answersOf(key, afterAll);
    const links = key.links.filter((link) => !answers.some(({ keyId }) => keyId === link.keyId));
    return { ...rest, links: [...links, ...answers], endpoints: key.endpoints?.map(withLastCostListed) };
  });
}

/** Releases up to 0.3 counted refusals for want of credits, and overloads, among a day's throttles. */
export function upgradedDay<Frozen extends Day>(day: Frozen): Frozen {
  const miscounted = day.refusals.filter(({ cause, senders }) => !senders && isLackOfRoom(cause) && !isThrottle(cause));
  if (miscounted.length === 0) return day;
  const lines = day.lines.map((line) => ({ ...line, cells: CELLS.unpack(line.cells) }));
  for (const { quarter, endpoint, count } of miscounted) {
    // Only the last refusal's endpoint is known, and format 1 kept a whole incident under its first quarter hour.
    const itsOwnFirst = lines.toSorted((a, b) => Number(b.endpoint === endpoint) - Number(a.endpoint === endpoint));
    const cells = itsOwnFirst.flatMap((line) => line.cells.filter((cell) => cell.quarter >= quarter));
    let left = count;
    for (const cell of cells.sort((a, b) => a.quarter - b.quarter)) {
      const taken = Math.min(left, cell.throttles);
      cell.throttles -= taken;
      left -= taken;
    }
  }
  return {
    ...day,
    lines: lines.map((line) => ({ ...line, cells: CELLS.pack(line.cells) })),
    refusals: day.refusals.map((run) => (miscounted.includes(run) ? { ...run, senders: [] } : run)),
  };
}

/** For a release's first look at a profile. */
export async function upgradeStored({ store }: Context): Promise<void> {
  for (const key of upgradedKeys(store.inMemory("keys"))) store.put("keys", key);
  for (const day of await store.read("days", EVERY_ROW)) {
    const upgraded = day.frozen ? upgradedDay(day) : day;
    if (upgraded !== day) store.put("days", upgraded);
  }
}
