import type { Plan } from "../../providers/provider";
import type { Mark } from "../records/balance";
import { toIso } from "../time";
import { roundCredits } from "../totals/columns";
import type { Remaining } from "./report";

interface Known {
  plan: Plan | undefined;
  balance: Mark | undefined;
  spent: number;
  /** When the provider last said that a hard cap was reached, if that still stands. */
  cappedAt: number | undefined;
  now: number;
}

/** Negative in overage. */
export function creditsLeft({ plan, balance, spent }: Known): number | undefined {
  const ofAllowance = plan && roundCredits(plan.credits - spent);
  if (!balance) return ofAllowance;
  // The provider's site shows 0 however deep the overage is.
  return balance.seen === 0 ? Math.min(balance.best, ofAllowance ?? 0) : balance.best;
}

export function remainingOf(known: Known): Remaining | null {
  const { balance, cappedAt, now } = known;
  if (cappedAt !== undefined) return { credits: 0, source: "reported", asOf: toIso(Math.min(cappedAt, now)) };
  const left = creditsLeft(known);
  if (left === undefined) return null;
  const credits = Math.max(0, left);
  if (!balance) return { credits, source: "estimated", asOf: toIso(now), atMost: true };
  return { credits, source: balance.basis, asOf: toIso(Math.min(balance.seenAt, now)) };
}
