import { sum } from "../../utilities/lists";
import { QUARTER_MS, QUARTERS_PER_DAY, quarterOf, type Span } from "../../utilities/time";
import { weekdayOf } from "./curve";

export interface SpendHistory {
  /** When watching began, or the window's start. Not aligned. */
  startAt: number;
  /** All credits spent, by the quarter hour, from the one that holds `startAt` to the one that holds now. */
  quarters: Float64Array;
  /** How much of that was measured, where the rest is only likely. */
  measuredShare?: number;
  /** When no credits were left, so that low spend says nothing of the pace. */
  empty?: readonly Span[];
}

export function historySince({ startAt, quarters }: SpendHistory, at: number): SpendHistory {
  const from = Math.max(startAt, at);
  return { startAt: from, quarters: quarters.subarray(quarterOf(from) - quarterOf(startAt)) };
}

export interface Day {
  /** Local days since 1970. */
  number: number;
  credits: number;
  /** How much of a usual day was seen: less than 1 on the first and last, and scaled by the weekday's share. */
  weight: number;
}

const WILDNESS_WEIGHT = 4;

export function meanRate(days: readonly Day[]): number {
  const weight = sum(days, (day) => day.weight);
  return weight > 0 ? sum(days, (day) => day.credits) / weight : 0;
}

/** Spend varies more on a fuller day, so each miss is measured against the day's weight. */
export const squaredError = (days: readonly Day[], rateOf: (day: Day) => number) =>
  sum(days, (day) => (day.weight > 0 ? (day.credits - day.weight * rateOf(day)) ** 2 / day.weight : 0));

/** Bursts throw up patterns by chance, so the wilder the days left unexplained, the more evidence a pattern needs. */
export const scepticism = (error: number, days: readonly Day[]) =>
  1 + (WILDNESS_WEIGHT * error) / days.length / (meanRate(days) ** 2 || 1);

/** The known spend by local day, and the share of a day's spend that falls in each of its quarter hours. */
export function splitIntoDays(history: SpendHistory, utcOffsetMs: (at: number) => number) {
  const first = quarterOf(history.startAt);
  const last = history.quarters.length - 1;
  // An unfinished quarter with no spend yet says nothing.
  const known = history.quarters.subarray(0, Math.max(0, history.quarters[last] ? last + 1 : last));

  const spent = new Float64Array(QUARTERS_PER_DAY);
  const seen = new Float64Array(QUARTERS_PER_DAY);
  const spans: { number: number; credits: number; from: number; to: number }[] = [];
  for (let index = 0; index < known.length; ) {
    const local = first + index + Math.round(utcOffsetMs((first + index) * QUARTER_MS) / QUARTER_MS);
    // When the clocks change, a day can seem to begin an hour before its midnight.
    const number = Math.max(Math.floor(local / QUARTERS_PER_DAY), (spans.at(-1)?.number ?? -1) + 1);
    const from = local - number * QUARTERS_PER_DAY;
    const span = { number, credits: 0, from: Math.max(0, from), to: from };
    for (; span.to < QUARTERS_PER_DAY && index < known.length; span.to++, index++) {
      const credits = Math.max(0, known[index] || 0);
      const slot = Math.max(0, span.to);
      span.credits += credits;
      spent[slot] = (spent[slot] ?? 0) + credits;
      seen[slot] = (seen[slot] ?? 0) + 1;
    }
    spans.push(span);
  }

  const usual = Array.from(spent, (credits, slot) => credits / (seen[slot] || 1));
  const usualTotal = sum(usual) || 1;
  const shares = usual.map((credits) => credits / usualTotal);
  const days: Day[] = spans.map(({ number, credits, from, to }) => ({
    number,
    credits,
    weight: sum(shares.slice(from, Math.max(0, to))),
  }));
  return { days, shares };
}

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
  const mean = sum(factors) / WEEK.length;
  return factors.map((factor) => factor / mean);
}
