import { providerById } from "../../providers/registry";
import { isInFlight, isSuccess } from "../call/outcome";
import { ofKey } from "../ledger/storage";
import type { Store } from "../ledger/store";
import type { Account } from "../records/account";
import type { Reading } from "../records/balance";
import type { Call } from "../records/call";
import { MINUTE_MS } from "../time";

export type Charge = NonNullable<Call["charge"]> & { inFlight: boolean };

export interface Observation extends Omit<Reading, "id" | "keyId"> {
  /** The cost of the call that brought this balance, which it is sure to include. */
  ownCredits: number;
}

export interface Entries {
  charges: Charge[];
  observations: Observation[];
}

/** A call with no reply by then no longer holds back the booking of a fall. */
const REPLY_PATIENCE_MS = 2 * MINUTE_MS;

export const takenAfter = ({ from, lagMs }: Observation) => from - lagMs;

export const keyIdsOf = (accounts: readonly Account[]) => accounts.flatMap(({ keys }) => keys.map(({ id }) => id));

export function chargeOf(call: Call, before: Call | undefined, steady: (at: number) => number): Call["charge"] {
  const from = before?.charge?.from ?? steady(call.startedAt);
  const to = call.endedAt === undefined ? from + REPLY_PATIENCE_MS : Math.max(from, steady(call.endedAt));
  return { credits: call.credits, exact: call.costBasis !== "price-list" && call.costBasis !== "unpriced", from, to };
}

export function entriesOf(calls: readonly Call[], readings: readonly Reading[]): Entries {
  const entries: Entries = { charges: [], observations: readings.map((reading) => ({ ...reading, ownCredits: 0 })) };
  for (const call of calls) {
    const { charge, balance } = call;
    if (!charge) continue;
    if (charge.credits > 0 || !charge.exact) entries.charges.push({ ...charge, inFlight: isInFlight(call) });
    if (balance === undefined) continue;

    const { to } = charge;
    const isPoll = call.job?.role === "follow";
    const from = isPoll ? Math.max(charge.from, to - ((call.endedAt ?? 0) - call.startedAt)) : charge.from;
    // A refusal for want of credits is made on the live balance.
    const lagMs = isSuccess(call.status) ? (providerById(call.provider).usage?.lagMs ?? 0) : 0;
    // The sweep takes a charge with no length to have landed already.
    const ownCredits = isPoll || from - lagMs >= to ? 0 : charge.credits;
    entries.observations.push({ credits: balance, from, to, lagMs, typed: false, ownCredits });
  }
  return entries;
}

export async function loadRows(store: Store, accounts: readonly Account[], from: number, to?: number) {
  const rowsOf = async <T extends "calls" | "readings">(table: T) =>
    (await Promise.all(keyIdsOf(accounts).map((id) => store.query(table, ofKey(id, from, to))))).flat();
  const [calls, readings] = await Promise.all([rowsOf("calls"), rowsOf("readings")]);
  return { calls, readings };
}

/** All that happened from `from` on, and the earlier charges that it overlaps. */
export async function loadEntries(store: Store, accounts: readonly Account[], from: number): Promise<Entries> {
  const { calls, readings } = await loadRows(store, accounts, from);
  const { charges, observations } = entriesOf(calls, readings);
  const earliest = observations.reduce((at, observation) => Math.min(at, takenAfter(observation)), from);
  if (earliest === from) return { charges, observations };
  const earlier = entriesOf((await loadRows(store, accounts, earliest, from)).calls, []).charges;
  return { charges: [...earlier.filter(({ to }) => to < from), ...charges], observations };
}
