import { scriptNameOf } from "../../../core/formats/relay";
import type { Call } from "../../../core/records/call";
import { type Settings, withOuterRuns } from "../control/control";
import type { Cap, Run, Whose } from "./cap";
import type { Caller } from "./entry";
import { dayOf, monthOf, type Period } from "./periods";

export const callerOf = ({ provider, keyId, keyHint }: Call, run: Run | undefined): Caller => ({
  provider,
  keyId,
  keyEnding: keyHint.toLowerCase(),
  scripts: [...new Set(withOuterRuns(run).map(({ name }) => scriptNameOf(name)))],
  cappedRunIds: withOuterRuns(run).flatMap(({ id, maxCredits, maxPer }) =>
    maxCredits !== undefined && !maxPer ? id : [],
  ),
});

function ownerName({ provider, keyId, keyEnding, script }: Whose): string {
  if (keyEnding !== undefined) return `${provider} ending ${keyEnding}`;
  if (script !== undefined) return `${provider} script ${script}`;
  return keyId ?? provider;
}

/** Under which the tally and the team count it. It is made from these facts, and never read back. */
export const totalName = (whose: Whose, period?: Pick<Period, "name">) =>
  period ? `${period.name} ${ownerName(whose)}` : `${whose.runId} ${whose.provider}`;

/** Only a browser's budget names a key by its id, and that is always for a day. */
export const periodsCountedFor = ({ keyId }: Whose): ("day" | "month")[] => (keyId ? ["day"] : ["day", "month"]);

export const runTotalsOf = ({ provider, cappedRunIds }: Caller) =>
  cappedRunIds.map((runId) => totalName({ provider, runId }));

/** Which totals a call counts toward, and which of them a cap stands on. */
export class Totals {
  /** In a team, the time zone of the days for which no saved cap names one. Otherwise those are local. */
  teamZone: string | undefined;

  constructor(private readonly settings: () => Settings) {}

  /** The zone in which the daily cap or the budget on these calls was set. */
  zoneFor({ provider, keyId, keyEnding, script }: Whose): string | undefined {
    const { caps, budgets } = this.settings();
    if (script !== undefined) return this.teamZone;
    const saved =
      keyId === undefined
        ? caps.find((cap) => cap.per === "day" && cap.provider === provider && cap.keyEnding === keyEnding)
        : Object.values(budgets)
            .flat()
            .find(({ keyIds }) => keyIds.includes(keyId));
    return saved?.zone ?? this.teamZone;
  }

  periodFor(whose: Whose, per: "day" | "month", at: number): Period {
    return per === "day" ? dayOf(at, this.zoneFor(whose)) : monthOf(at);
  }

  /** All that a cap may come to stand on, so that one which is set at noon knows the morning. */
  ofCaller(caller: Caller, at: number): string[] {
    const { provider, keyId, keyEnding, scripts } = caller;
    const ofScripts = scripts.map((script) => ({ provider, script }));
    const owners: Whose[] = [{ provider }, { provider, keyId }, { provider, keyEnding }, ...ofScripts];
    const totals = owners.flatMap((whose) =>
      periodsCountedFor(whose).map((per) => totalName(whose, this.periodFor(whose, per, at))),
    );
    return [...totals, ...runTotalsOf(caller)];
  }

  ofCap({ covers, per }: Cap, now: number): string[] {
    return covers.map((whose) => totalName(whose, per === "run" ? undefined : this.periodFor(whose, per, now)));
  }
}
