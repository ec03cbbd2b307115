import type { Engine } from "../engine/engine";
import { isSilenced } from "../engine/report/alerts";
import type { RelayCap } from "../engine/report/relay-caps";
import type { Figures } from "../engine/report/report";
import { relayCapWords } from "../engine/report/stop-words";
import { providerNameIn } from "../formats/account-words";
import { groupBy } from "../utilities/lists";
import { accountTitle } from "../utilities/words";
import type { Notice } from "./notifications";

// A relay's cap is on a provider, which may have no account here yet. So what was told of it is kept with the pairing.

export interface CapAlert extends Notice {
  /** To be noted once it has been shown. */
  capNames: string[];
}

/** A cap is told of once for each period and size. */
const nameOf = ({ id, credits }: RelayCap) => `${id} ${credits}`;

/** One for each provider whose calls a cap has begun to refuse. */
export function capAlertsOf(figures: Figures, caps: readonly RelayCap[], toldNames: readonly string[]): CapAlert[] {
  if (figures.settings.alertsOff.includes("budget")) return [];
  const untold = caps.filter((cap) => cap.isRefusing && !toldNames.includes(nameOf(cap)));
  return [...groupBy(untold, ({ provider }) => provider)].flatMap(([provider, ofProvider]) => {
    const capped = figures.accounts.filter(({ relayCaps }) => relayCaps.some((cap) => cap.provider === provider));
    const account = capped.find((each) => !isSilenced(each));
    if (capped.length > 0 && !account) return [];
    const { headline, advice } = relayCapWords(ofProvider[0]);
    return {
      accountId: account?.id,
      title: account ? accountTitle(account) : providerNameIn(figures, provider),
      message: `${headline}. ${advice}`,
      capNames: ofProvider.map(nameOf),
    };
  });
}

/** Forgets the caps that the relay no longer has. */
export async function noteCapsTold(engine: Engine, names: readonly string[]): Promise<void> {
  const { relay } = (await engine.watching()).host;
  if (!relay) return;
  const told = new Set([...(relay.toldCaps ?? []), ...names]);
  const toldCaps = relay.guard?.caps.map(nameOf).filter((name) => told.has(name));
  await engine.apply({ type: "update-host", changes: { relay: { ...relay, toldCaps } } });
}
