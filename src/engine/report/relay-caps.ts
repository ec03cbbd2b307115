import type { Account } from "../derive/accounts";
import type { Context } from "../records/context";
import type { GuardState } from "../records/relay-guard";

export type RelayCap = GuardState["caps"][number];

export const hasNotLifted = ({ liftsAt }: RelayCap, now: number) => liftsAt !== null && Date.parse(liftsAt) > now;

/** A paired relay's daily and monthly caps. Of one that does not answer, nothing is claimed. */
export function standingCaps(relay: { error?: string; guard?: GuardState } | undefined, now: number): RelayCap[] {
  const caps = relay && !relay.error ? (relay.guard?.caps ?? []) : [];
  return caps.filter((cap) => (cap.per === "day" || cap.per === "month") && hasNotLifted(cap, now));
}

/** Those that apply to an account. No script bears a sign-in, and a refused key spends nothing. */
export function relayCapsOf({ store, now }: Context, account: Account, isReplaced: boolean): RelayCap[] {
  const { host, settings } = store.profile;
  if (settings.paused || isReplaced || account.kind === "signed-in" || account.kind === "rejected") return [];
  return standingCaps(host.relay, now).filter(({ provider }) => provider === account.provider);
}
