import { usdPer1000On } from "../engine/derive/plans";
import { emptySums, fallsOf, sumTotals } from "../engine/derive/totals";
import type { AccountReport } from "../figures/figures";
import { creditsOf, getOrMake } from "../utilities/lists";
import { type Span, utcMonthStart } from "../utilities/time";
import { daysWithin, type History } from "./history";
import { monthsOf } from "./range";

/** A stretch of time in which an account's credits have one price, if any. */
export interface PricedSpan extends Span {
  usdPer1000: number | null;
}

export type Prices = (account: AccountReport, span: Span) => PricedSpan[];

function priceByPlan(history: History, account: AccountReport, from: number): number | null {
  const { planTerms, id } = account;
  const to = utcMonthStart(from, 1);
  // The plan that was named first stands for the months before too, as a typed price does.
  const chosenBy = Math.max(to, utcMonthStart(Date.parse(planTerms[0]?.at ?? ""), 1));
  const terms = planTerms.findLast(({ at }) => Date.parse(at) < chosenBy)?.terms;
  if (!terms) return null;
  const sums = emptySums();
  const inMonth = (at: number) => (from <= at && at < to ? sums : undefined);
  sumTotals(daysWithin(history, account, { from, to }), fallsOf(history.balances, id), () => inMonth);
  return usdPer1000On(terms, creditsOf(sums));
}

/** The user's own price, or else each month's by the plan. The history must reach back to the start of the span's month. */
export function pricesIn(history: History): Prices {
  const ofMonths = new Map<string, { usdPer1000: number | null }>();
  return (account, span) => {
    const { id, usdPer1000, planTerms } = account;
    if (usdPer1000 !== null || planTerms.length === 0) return [{ from: span.from, to: span.to, usdPer1000 }];
    return monthsOf(span).map((part) => {
      const month = utcMonthStart(part.from);
      const priced = () => ({ usdPer1000: priceByPlan(history, account, month) });
      return { ...part, ...getOrMake(ofMonths, `${month} ${id}`, priced) };
    });
  };
}
