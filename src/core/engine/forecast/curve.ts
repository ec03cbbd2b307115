import type { SpendCurve } from "../../figures/figures";

/** Growth is carried forward, but fades: it adds this many days' worth in all. */
export const GROWTH_DAYS = 120;

/** From Sunday. Day 0 was a Thursday. */
export const weekdayOf = (dayNumber: number) => (dayNumber + 4) % 7;

export function creditsOnDay(
  { today, rate, growthPerDay, weekdayFactors }: Omit<SpendCurve, "restOfToday">,
  day: number,
): number {
  const daysOfGrowth = -GROWTH_DAYS * Math.expm1((today - day) / GROWTH_DAYS);
  return (rate + growthPerDay * daysOfGrowth) * (weekdayFactors[weekdayOf(day)] ?? 1);
}

/** The expected further spend by the end of a local day. */
export function spendThrough(curve: SpendCurve, lastDay: number): number {
  let credits = curve.restOfToday;
  for (let day = curve.today + 1; day <= lastDay; day++) credits += creditsOnDay(curve, day);
  return credits;
}
