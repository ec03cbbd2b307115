import { countWhile, groupBy, highest, lowest } from "../basics/lists";
import { MINUTE_MS } from "../basics/time";
import { kindOf } from "../calls/key-id";
import { isBadKey } from "../calls/outcome";
import type { Call } from "../records/call";
import type { Context } from "../records/context";
import { replaceFact, storeCall } from "./intake";

/**
 * A page's call to the user's own server is seen again if that server sends it on through the relay. The relay's record is
 * kept, since it has the real key and the provider's own reply. Both read one clock, as the relay is on this computer.
 */

const CLOCK_SLACK_MS = 50;
const LONGEST_CALL_MS = 5 * MINUTE_MS;
/** How long a page's record may wait for the body that names its request id. */
const BODY_WAIT_MS = 2_000;

function isSentOn(page: Call, relayed: Call): boolean {
  const { endedAt = 0, status } = page;
  // A page that gave up did not wait for the end.
  const lastAt = status === undefined ? relayed.startedAt : (relayed.endedAt ?? 0);
  if (relayed.endpoint !== page.endpoint || relayed.provider !== page.provider || lastAt > endedAt + CLOCK_SLACK_MS)
    return false;
  return page.requestId && relayed.requestId ? page.requestId === relayed.requestId : page.digest === relayed.digest;
}

async function replace(context: Context, page: Call, relayed: Call): Promise<void> {
  const { store, now } = context;
  replaceFact(context, "calls", page, undefined);
  const sightings = [page, relayed].flatMap(({ job }) => job?.sightings ?? []);
  const job = relayed.job && sightings.length > 0 ? { ...relayed.job, sightings } : relayed.job;
  await storeCall(context, { ...relayed, job, replaces: page.id }, relayed);

  // The address's next calls then show in that key's account at once.
  const address = store.peek("keys", page.keyId);
  if (!address || kindOf(address.id) !== "address" || address.links.length > 0) return;
  if (kindOf(relayed.keyId) === "key" && !isBadKey(relayed))
    store.put("keys", { ...address, links: [{ keyId: relayed.keyId, at: now, kind: "merged" }] });
}

/** Looks at the calls that have changed. Gives those that must be looked at again. */
export async function countAddressCallsOnce(context: Context): Promise<Call[]> {
  const { store, now } = context;
  if (store.profile.journalCursors.length === 0) return [];
  const addressed = [...store.added.addresses, ...store.inMemory("keys").filter(({ id }) => kindOf(id) === "address")];
  const stale = store.inMemory("stale").filter(({ provider }) => addressed.some((each) => each.provider === provider));
  const minutes = stale.flatMap((row) => row.minutes);
  if (minutes.length === 0) return [];
  const [from, to] = [lowest(minutes, Number) * MINUTE_MS, (highest(minutes, Number) + 1) * MINUTE_MS];
  const calls = await store.between("calls", from - LONGEST_CALL_MS, to + LONGEST_CALL_MS);
  calls.sort((a, b) => a.startedAt - b.startedAt);

  const replacedIds = groupBy(calls, ({ replaces }) => replaces);
  const free = calls.filter(({ journal, replaces }) => journal && !replaces);
  const undecided: Call[] = [];
  // The first to end has the fewest to choose from.
  const pages = calls.filter(({ address, endedAt }) => address && endedAt);
  for (const page of pages.sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0))) {
    const { startedAt, endedAt = 0 } = page;
    const first = countWhile(free, (call) => call.startedAt < startedAt - CLOCK_SLACK_MS);
    const last = countWhile(free, (call) => call.startedAt <= endedAt + CLOCK_SLACK_MS);
    // A backup can bring back one that was replaced.
    const relayed = replacedIds.get(page.id)?.[0] ?? free.slice(first, last).find((call) => isSentOn(page, call));
    if (!relayed) continue;
    if (page.awaiting && relayed.requestId && !page.requestId && Math.abs(now - endedAt) < BODY_WAIT_MS) {
      undecided.push(page);
      continue;
    }
    if (!relayed.replaces) free.splice(free.indexOf(relayed, first), 1);
    await replace(context, page, relayed);
  }
  return undecided;
}
