import { type Day, meanRate, scepticism, squaredError, sum } from "./history";

/** From Sunday. Day 0 was a Thursday. */
export const weekdayOf = (dayNumber: number) => (dayNumber + 4) % 7;

const WEEK = [0, 1, 2, 3, 4, 5, 6];
const WEEKEND_OR_NOT = [1, 0, 0, 0, 0, 0, 1];
/** The F statistic below which a difference between days is taken for noise. */
const NOISE_F = 4;

export const weighBy = (days: readonly Day[], factors: readonly number[]): Day[] =>
  days.map((day) => ({ ...day, weight: day.weight * (factors[weekdayOf(day.number)] ?? 1) }));

/** Each weekday's group's rate against the mean, drawn towards 1 as far as noise could explain it. */
function groupFactors(days: readonly Day[], groupByWeekday: readonly number[]): number[] {
  const mean = meanRate(days);
  const rates = groupByWeekday.map((group) => {
    const members = days.filter((day) => groupByWeekday[weekdayOf(day.number)] === group);
    return sum(members, (day) => day.weight) >= 0.5 ? meanRate(members) : mean;
  });
  const groups = new Set(groupByWeekday).size;
  const within = squaredError(days, (day) => rates[weekdayOf(day.number)] ?? mean);
  const between = squaredError(days, () => mean) - within;
  if (between <= 0 || days.length < 2 * groups) return WEEK.map(() => 1);
  const f = between / (groups - 1) / (within / (days.length - groups));
  const trust = Math.max(0, 1 - ((NOISE_F * scepticism(within, days)) / f) ** 2);
  return rates.map((rate) => 1 + trust * (rate / mean - 1));
}

/** How busy each weekday is, with a mean of 1: first weekends against the rest, then any day that still stands out. */
export function weekdayFactors(days: readonly Day[]): number[] {
  const coarse = groupFactors(days, WEEKEND_OR_NOT);
  const fine = groupFactors(weighBy(days, coarse), WEEK);
  const factors = coarse.map((factor, weekday) => factor * (fine[weekday] ?? 1));
  const mean = sum(factors, (factor) => factor) / WEEK.length;
  return factors.map((factor) => factor / mean);
}
