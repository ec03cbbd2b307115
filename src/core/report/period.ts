import type { Plan, Provider } from "../../providers/provider";
import { DAY_MS, quarterStart, utcMonthStart } from "../time";

/** Whole quarter hours, and the same instant in every time zone. */
export const last30DaysStart = (now: number) => quarterStart(now - 30 * DAY_MS);

export const periodStart = (provider: Provider, now: number) =>
  provider.plans ? utcMonthStart(now) : last30DaysStart(now);

export const nextReset = (provider: Provider, at: number) => (provider.plans ? utcMonthStart(at, 1) : undefined);

export const planById = (provider: Provider, id: string | null | undefined): Plan | undefined =>
  provider.plans?.find((plan) => plan.id === id);

/** True for a plan that refuses calls past its allowance, and for an unknown plan, which may be that one. */
export const mayHaveHardCap = (provider: Provider, planId: string | null | undefined) =>
  provider.plans !== undefined && (planById(provider, planId)?.overageUsdPer1000 ?? null) === null;
