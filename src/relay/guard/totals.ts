import type { Call } from "../../engine/records/call";
import { type RunTag, type Settings, withOuterRuns } from "../control/control";
import { dayOf, monthOf, type Period, totalName } from "./periods";

export type Run = Pick<RunTag, "id" | "maxCredits"> & { within?: Run };

/** One limit on spend, and the totals that count toward it. */
export interface Cap {
  provider: string;
  per: "day" | "month" | "run" | "budget";
  credits: number;
  totals: string[];
  /** What was spent toward it other than through the relay. */
  spentBesides: number;
  period?: Period;
  zone?: string;
  /** Null for a cap on all of the provider's keys. */
  keyIds: string[] | null;
}

const runTotal = (provider: string, { id }: Run) => `${id} ${provider}`;

/** A run's total is its own machine's affair. */
export const isOfRun = (count: string) => /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12} /.test(count);

/** Which totals a call counts toward, and which caps stand on them. */
export class Totals {
  constructor(private readonly settings: () => Settings) {}

  /** The day of a provider or a key, in the zone in which its cap or budget was set. */
  dayFor(owner: string, at: number): Period {
    const { caps, budgets } = this.settings();
    const cap = caps.find(({ provider, per }) => provider === owner && per === "day");
    const limit =
      cap ??
      Object.values(budgets)
        .flat()
        .find(({ keyIds }) => keyIds.includes(owner));
    return dayOf(at, limit?.zone);
  }

  ofCall({ provider, keyId }: Call, run: Run | undefined, at: number): string[] {
    const cappedRuns = withOuterRuns(run).filter(({ maxCredits }) => maxCredits !== undefined);
    return [
      totalName(this.dayFor(provider, at), provider),
      totalName(monthOf(at), provider),
      totalName(this.dayFor(keyId, at), keyId),
      ...cappedRuns.map((each) => runTotal(provider, each)),
    ];
  }

  /** The same owners' totals at another time. */
  movedTo(totals: string[], at: number): string[] {
    return totals.map((total) => {
      const [, day, owner] = /^\d{4}-\d\d(-\S+)? (.*)$/.exec(total) ?? [];
      if (owner === undefined) return total;
      return totalName(day ? this.dayFor(owner, at) : monthOf(at), owner);
    });
  }

  /** The saved caps and the paired browsers' budgets. With a provider, only its own, and those of the run. */
  caps(now: number, onlyProvider?: string, run?: Run): Cap[] {
    const { caps, budgets } = this.settings();
    const isAsked = ({ provider }: { provider: string }) => onlyProvider === undefined || provider === onlyProvider;
    const saved = caps.filter(isAsked).map(({ provider, per, credits, zone }): Cap => {
      const period = per === "day" ? dayOf(now, zone) : monthOf(now);
      const totals = [totalName(period, provider)];
      return { provider, per, credits, totals, spentBesides: 0, period, zone, keyIds: null };
    });
    const ofBrowsers = Object.values(budgets)
      .flat()
      .filter((budget) => isAsked(budget) && budget.resumedUntil <= now)
      .map(({ provider, keyIds, credits, date, zone, spentBesides }): Cap => {
        const period = dayOf(now, zone);
        const totals = keyIds.map((keyId) => totalName(this.dayFor(keyId, now), keyId));
        const besides = date === period.date ? spentBesides : 0;
        return { provider, per: "budget", credits, totals, spentBesides: besides, period, zone, keyIds };
      });
    const ofRuns = withOuterRuns(run).flatMap((each): Cap[] => {
      const { maxCredits: credits } = each;
      if (!onlyProvider || credits === undefined) return [];
      const totals = [runTotal(onlyProvider, each)];
      return [{ provider: onlyProvider, per: "run", credits, totals, spentBesides: 0, keyIds: null }];
    });
    return [...saved, ...ofBrowsers, ...ofRuns];
  }
}
