import { countWhile, groupBy, highest, lowest } from "../../basics/lists";
import { MINUTE_MS } from "../../basics/time";
import { hasRequestIdInBody } from "../../providers/provider";
import type { Call } from "../records/call";
import type { Context } from "../records/context";
import { kindOf } from "../records/key-kinds";
import { replaceObserved } from "../records/observations";
import { isBadKey } from "../records/outcome";
import { storeObserved } from "./intake";

/**
 * A page's call to the user's own server is seen again if that server sends it on through the relay. The relay's record is
 * kept, since it has the real key and the provider's own reply. Both read one clock, as the relay is on this computer.
 */

const CLOCK_SLACK_MS = 50;
const LONGEST_CALL_MS = 5 * MINUTE_MS;
/** How long a page's record may wait for a request id that matches: in its own body, or in a later record of the relay's. */
export const ID_WAIT_MS = 2_000;

const requestIdOf = ({ provider, endpoint, requestId }: Call) => requestId && `${provider} ${endpoint} ${requestId}`;

/** For calls that no request id has matched. */
function seemsSentOn({ providers }: Context, page: Call, relayed: Call): boolean {
  const provider = providers.get(page.provider);
  if (page.requestId && relayed.requestId && provider && hasRequestIdInBody(provider)) return false;
  const { endedAt = 0, status } = page;
  // A page that gave up did not wait for the end.
  const lastAt = status === undefined ? relayed.startedAt : (relayed.endedAt ?? 0);
  const hasItsOptions = page.digest?.split(" ").every((option) => relayed.digest?.includes(option));
  const isAlike = page.provider === relayed.provider && page.endpoint === relayed.endpoint && hasItsOptions === true;
  return isAlike && lastAt <= endedAt + CLOCK_SLACK_MS;
}

async function replace(context: Context, page: Call, relayed: Call): Promise<void> {
  const { store, now } = context;
  replaceObserved(context, page);
  const sightings = [page, relayed].flatMap(({ job }) => job?.sightings ?? []);
  const datedWithPolls = [page, relayed].flatMap(({ job }) => job?.datedWithPolls ?? []);
  const job = relayed.job && sightings.length > 0 ? { ...relayed.job, sightings, datedWithPolls } : relayed.job;
  await storeObserved(context, { ...relayed, job, replaces: page.id }, relayed);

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
  const [from, to] = [lowest(minutes) * MINUTE_MS, (highest(minutes) + 1) * MINUTE_MS];
  const calls = await store.between("calls", from - LONGEST_CALL_MS, to + LONGEST_CALL_MS);
  calls.sort((a, b) => a.startedAt - b.startedAt);

  const relayed = calls.filter(({ journal }) => journal);
  const byReplaced = groupBy(relayed, ({ replaces }) => replaces);
  const byRequestId = groupBy(relayed, requestIdOf);
  const free = new Set(relayed.filter(({ replaces }) => !replaces));
  function relayedOf(page: Call): Call | undefined {
    const { id, startedAt, endedAt = 0 } = page;
    const first = countWhile(relayed, (call) => call.startedAt < startedAt - CLOCK_SLACK_MS);
    const last = countWhile(relayed, (call) => call.startedAt <= endedAt + CLOCK_SLACK_MS);
    return (
      // A backup can bring back one that was replaced.
      byReplaced.get(id)?.[0] ??
      (page.requestId ? byRequestId.get(requestIdOf(page))?.find((call) => free.has(call)) : undefined) ??
      relayed.slice(first, last).find((call) => free.has(call) && seemsSentOn(context, page, call))
    );
  }

  const undecided: Call[] = [];
  // The first to end has the fewest to choose from.
  const pages = calls.filter(({ address, endedAt }) => address && endedAt);
  for (const page of pages.sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0))) {
    const same = relayedOf(page);
    if (!same) continue;
    const mayMatchAnother = same.requestId && (page.requestId ? page.requestId !== same.requestId : page.awaiting);
    if (mayMatchAnother && Math.abs(now - (page.endedAt ?? 0)) < ID_WAIT_MS) {
      undecided.push(page);
    } else {
      free.delete(same);
      await replace(context, page, same);
    }
  }
  return undecided;
}
