import { totalOf } from "../../core/engine/derive/totals";
import type { Engine } from "../../core/engine/engine";
import type { Budgets } from "../../core/formats/relay";
import { creditsOf, roundCredits } from "../../core/utilities/lists";
import { localDate, localDayStart, utcDayOf } from "../../core/utilities/time";
import { idsHere, withRelaysIds } from "./relay-ids";

/** The budgets at which calls stop, each with what today has cost that this relay, or its team, has not counted. */
export async function budgetsToTell(
  engine: Engine,
  journal: string | undefined,
  now: number,
): Promise<Budgets["budgets"]> {
  const { accounts, settings } = (await engine.report()).figures;
  const today = localDayStart(now);
  const { days } = await engine.history(utcDayOf(today));
  const toldByRelay = days.filter((day) => day.journal !== undefined && day.journal === journal);
  const budgets = accounts.flatMap(({ provider, keys, dailyBudget, stopAtBudget, spentToday, resumedUntil, stop }) => {
    if (!stopAtBudget || dailyBudget === null || settings.paused) return [];
    const keyIds = keys.map(({ id }) => id);
    const ofKeys = toldByRelay.filter(({ keyId }) => keyIds.includes(keyId));
    const relayed = creditsOf(totalOf(ofKeys, [], today));
    return {
      provider,
      keyIds,
      credits: dailyBudget,
      date: localDate(today),
      spentBesides: Math.max(0, roundCredits(spentToday + (stop?.unpricedCredits ?? 0) - relayed)),
      resumedUntil: Date.parse(resumedUntil ?? "") || 0,
      zone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    };
  });
  const { host, providers } = await engine.watching();
  const ids = idsHere(host.relay?.guard, providers);
  return budgets.flatMap((budget) => withRelaysIds(budget, ids));
}
