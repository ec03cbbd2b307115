import { providerById } from "../../providers/registry";
import type { Store } from "../ledger/store";
import type { Account } from "../records/account";
import type { Mark } from "../records/balance";
import { MINUTE_MS, QUARTER_MS, quarterStart } from "../time";
import { roundCredits } from "../totals/columns";
import { emptySums, type Sums, sumTotals } from "../totals/sum-totals";
import { type Entries, entriesOf, keyIdsOf, loadRows } from "./entries";

/**
 * Every entry of a pool of accounts. Where single calls have been dropped, a quarter hour's total stands in for them, and
 * the balances in `oldMarks` for theirs.
 */
export async function loadWholeHistory(
  store: Store,
  pool: readonly [Account, ...Account[]],
  oldMarks: readonly Mark[],
  horizon: number,
): Promise<Entries> {
  const { calls, readings } = await loadRows(store, pool, 0);
  const entries = entriesOf(calls, readings);

  const keyIds = new Set(keyIdsOf(pool));
  const days = (await store.query("totals")).filter(({ keyId }) => keyIds.has(keyId));
  const dropped = new Map<number, Sums>();
  sumTotals(days, [], () => (at) => dropped.get(at) ?? dropped.set(at, emptySums()).get(at));
  for (const { startedAt, costBasis, credits } of calls) {
    const sums = dropped.get(quarterStart(startedAt));
    if (sums) sums[costBasis === "reported" ? "reported" : "estimated"] -= credits;
  }
  for (const [from, { reported, estimated }] of dropped) {
    const credits = roundCredits(reported + estimated);
    const to = from + QUARTER_MS + MINUTE_MS;
    if (credits > 0) entries.charges.push({ credits, exact: roundCredits(estimated) <= 0, from, to, inFlight: false });
  }

  const { usage } = providerById(pool[0].provider);
  const old = new Map(oldMarks.filter(({ seenAt }) => seenAt < horizon).map(({ seenAt, seen }) => [seenAt, seen]));
  for (const [to, credits] of old) {
    // How long the call took is no longer known, so allow it a minute.
    entries.observations.push({
      credits,
      from: to - MINUTE_MS,
      to,
      lagMs: usage?.lagMs ?? 0,
      typed: !usage,
      ownCredits: 0,
    });
  }
  return entries;
}
