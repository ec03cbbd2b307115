import { hasRequestIdInBody } from "../../providers/provider";
import type { Call } from "../../records/call";
import type { Context } from "../../records/context";
import type { Key } from "../../records/key";
import { kindOf } from "../../records/key-kinds";
import { replaceObserved } from "../../records/observations";
import { isBadKey } from "../../records/outcome";
import { countWhile, groupBy, highest, lowest } from "../../utilities/lists";
import { CLOCK_SLACK_MS, dropKeyIfUnused, storeObserved } from "./storing";

/**
 * A page's call to the user's own server is seen again if that server sends it on through the relay. The relay's record is
 * kept, since it has the real key and the provider's own reply. Both read one clock, as the relay is on this computer.
 * Only single calls can be matched, so one that was in flight as a backup was made counts twice if that is restored after they have aged out.
 */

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

/** From now on the address's calls show in that key's account, and no longer in that of the key before it. */
export function giveAddressKey({ store, now }: Context, address: Key, keyId: string): void {
  const earlier = address.links.filter((link) => link.keyId !== keyId);
  const undone = earlier.map((link) => (link.kind === "merged" ? { ...link, at: now, kind: "undone" as const } : link));
  store.put("keys", { ...address, links: [...undone, { keyId, at: now, kind: "merged" }] });
}

/** An address takes the first key that its server is seen to use, and any newer one after it, unless the user has parted them. */
function followServersKey(context: Context, address: Key, relayed: Call): void {
  const { store } = context;
  const key = store.peek("keys", relayed.keyId);
  if (!key || kindOf(key.id) !== "key" || isBadKey(relayed)) return;
  const current = store.peek("keys", address.links.find(({ kind }) => kind === "merged")?.keyId ?? "");
  const isNewer = current !== undefined && key.firstSeenAt > current.firstSeenAt;
  const wasLinked = address.links.some(({ keyId }) => keyId === key.id);
  if (address.links.length === 0 || (isNewer && !wasLinked)) giveAddressKey(context, address, key.id);
}

async function replace(context: Context, page: Call, relayed: Call): Promise<void> {
  replaceObserved(context, page);
  const sightings = [page, relayed].flatMap(({ job }) => job?.sightings ?? []);
  const datedWithPolls = [page, relayed].flatMap(({ job }) => job?.datedWithPolls ?? []);
  const job = relayed.job && sightings.length > 0 ? { ...relayed.job, sightings, datedWithPolls } : relayed.job;
  await storeObserved(context, { ...relayed, job, replaces: page.id }, relayed);

  const address = context.store.peek("keys", page.keyId);
  if (address && kindOf(address.id) === "address") followServersKey(context, address, relayed);
  await dropKeyIfUnused(context, page.keyId);
}

/** Looks at the calls that have come since it last did, and at those that it could not yet decide on. */
export async function countAddressCallsOnce(context: Context): Promise<void> {
  const { store, now } = context;
  const { unmatched } = store.profile;
  if (!unmatched) return;
  // A page's call begins before the relay's.
  const underWay = store.inMemory("calls").filter(({ address, endedAt = 0 }) => address && endedAt >= unmatched.from);
  const firstAt = Math.min(
    unmatched.from,
    lowest(underWay, ({ startedAt }) => startedAt - CLOCK_SLACK_MS),
  );
  const calls = await store.between("calls", firstAt, unmatched.to + 1);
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
  const from = lowest(undecided, ({ startedAt }) => startedAt - CLOCK_SLACK_MS);
  const to = highest(undecided, ({ endedAt = 0 }) => endedAt + CLOCK_SLACK_MS);
  store.changeProfile({ unmatched: undecided.length > 0 ? { from, to } : undefined });
}
