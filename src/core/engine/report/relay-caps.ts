import type { RelayCap } from "../../figures/figures";
import type { Context } from "../../records/context";
import type { Day } from "../../records/day";
import type { Profile } from "../../records/profile";
import { coversKey } from "../../records/relay-guard";
import type { Account } from "../derive/accounts";

export const hasNotLifted = ({ liftsAt }: RelayCap, now: number) => liftsAt !== null && Date.parse(liftsAt) > now;

/** A paired relay's daily and monthly caps. Of one that does not answer, or is not being asked, nothing is claimed. */
export function standingCaps(
  { host: { relay }, settings }: Pick<Profile, "host" | "settings">,
  now: number,
): RelayCap[] {
  const caps = relay && !relay.error && !settings.paused ? (relay.guard?.caps ?? []) : [];
  return caps.filter((cap) => (cap.per === "day" || cap.per === "month") && hasNotLifted(cap, now));
}

/** A cap stops only scripts, so it is an account's affair only if they use it. A refused key spends nothing. */
export function relayCapsOf({ store, now }: Context, account: Account, days: readonly Day[]): RelayCap[] {
  if (account.kind === "rejected" || !days.some(({ journal }) => journal)) return [];
  return standingCaps(store.profile, now).filter(
    (cap) => cap.provider === account.provider && account.keys.some((key) => coversKey(cap, key)),
  );
}

/** It stands while the relay is away, since a price does not lapse. */
export const relayPriceOf = ({ host: { relay } }: Profile, providerId: string) =>
  relay?.guard?.prices?.find(({ provider }) => provider === providerId)?.usdPer1000 ?? null;
