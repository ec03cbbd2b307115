import { KEPT_DAYS } from "../engine/derive/totals";
import {
  DAY_MS,
  HOUR_MS,
  localDate,
  localDayStart,
  QUARTER_MS,
  quarterStart,
  type Span,
  utcMonthStart,
} from "../utilities/time";

export const RANGE_NAMES = {
  today: "Today",
  yesterday: "Yesterday",
  "7d": "Last 7 days",
  "last-week": "Last week, Mon–Sun",
  "30d": "Last 30 days",
  month: "This month (UTC)",
  "last-month": "Last month (UTC)",
  year: "Last 12 months",
  custom: "Chosen dates",
};
type RangeId = keyof typeof RANGE_NAMES;

export interface Range extends Span {
  id: RangeId;
  /** What to compare with: as much of the period before as has passed of this one. */
  before: Span;
  /** Why the dates asked for could not be used. */
  problem?: string;
}

export interface RangeQuery {
  range?: string;
  from?: string;
  to?: string;
}

export const historyStart = (now: number) => localDayStart(now, 1 - KEPT_DAYS);

export function parseDate(text: string | undefined): number | undefined {
  const at = new Date(`${text}T00:00`).getTime();
  return !Number.isNaN(at) && localDate(at) === text ? at : undefined;
}

type Bounds = [beforeFrom: number, from: number, to: number];

const localDays = (from: number, count: number): Bounds => [
  localDayStart(from, -count),
  from,
  localDayStart(from, count),
];

function presetBounds(id: RangeId, now: number): Bounds {
  const daysSinceMonday = (new Date(now).getDay() + 6) % 7;
  const days = (first: number, count: number) => localDays(localDayStart(now, first), count);
  const month = (first: number): Bounds => [
    utcMonthStart(now, first - 1),
    utcMonthStart(now, first),
    utcMonthStart(now, first + 1),
  ];
  if (id === "today") return days(0, 1);
  if (id === "yesterday") return days(-1, 1);
  if (id === "7d") return days(-6, 7);
  if (id === "last-week") return days(-daysSinceMonday - 7, 7);
  if (id === "month") return month(0);
  if (id === "last-month") return month(-1);
  if (id === "year") return days(-364, 365);
  return days(-29, 30);
}

function customBounds(query: RangeQuery, now: number): Bounds | string {
  const first = parseDate(query.from);
  const last = parseDate(query.to);
  if (first === undefined || last === undefined) return "Choose a first and a last day.";
  if (first > last) return "The first day is after the last.";
  if (first > now) return "Those days are still to come.";
  if (last < historyStart(now)) return `History is kept for ${KEPT_DAYS} days.`;
  const from = Math.max(first, historyStart(now));
  return localDays(from, Math.round((localDayStart(Math.min(last, now), 1) - from) / DAY_MS));
}

/** The query comes from the address bar, so it may hold anything. */
export function resolveRange(query: RangeQuery, now: number): Range {
  const id = Object.hasOwn(RANGE_NAMES, query.range ?? "") ? (query.range as RangeId) : "30d";
  const bounds = id === "custom" ? customBounds(query, now) : presetBounds(id, now);
  if (typeof bounds === "string") return { ...resolveRange({}, now), id, problem: bounds };
  const [beforeFrom, from, to] = bounds;
  const beforeTo = to > now ? Math.min(from, beforeFrom + quarterStart(now) + QUARTER_MS - from) : from;
  return { id, from, to, before: { from: beforeFrom, to: beforeTo } };
}

export type Step = "hour" | "day" | "week";

export function stepOf({ from, to }: Span): Step {
  if (to - from < 2.5 * DAY_MS) return "hour";
  return to - from < 93 * DAY_MS ? "day" : "week";
}

/** Local hours, days or weeks that cover the span exactly. The first and last may be cut short. */
export function bucketsOf(span: Span, step = stepOf(span)): Span[] {
  const buckets: Span[] = [];
  for (let from = span.from; from < span.to; ) {
    const daysOn = step === "day" ? 1 : 7 - ((new Date(from).getDay() + 6) % 7);
    const to = Math.min(span.to, step === "hour" ? from + HOUR_MS : localDayStart(from, daysOn));
    buckets.push({ from, to });
    from = to;
  }
  return buckets;
}

/** UTC months that cover the span exactly. The first and last may be cut short. */
export function monthsOf(span: Span): Span[] {
  const months: Span[] = [];
  for (let from = span.from; from < span.to; from = utcMonthStart(from, 1)) {
    months.push({ from, to: Math.min(span.to, utcMonthStart(from, 1)) });
  }
  return months;
}

/** The part of a range from `since` on, by the hour if little time has passed since. */
export function bucketsSince(range: Span, since: number, now: number): Span[] {
  if (since <= range.from || since >= range.to) return bucketsOf(range);
  const to = Math.min(range.to, localDayStart(Math.max(now, since), 1));
  const step = stepOf({ from: since, to });
  const from = step === "hour" ? since - ((since - localDayStart(since)) % HOUR_MS) : localDayStart(since);
  return bucketsOf({ from: Math.max(range.from, from), to }, step);
}

/** Gives the index of the bucket that holds an instant, or -1. A table, since it is asked a million times. */
export function bucketFinder(buckets: readonly Span[]): (at: number) => number {
  const start = buckets[0]?.from ?? 0;
  const quarter = (at: number) => Math.floor((at - start) / QUARTER_MS);
  const table = new Int16Array(quarter(buckets.at(-1)?.to ?? 0)).fill(-1);
  for (const [index, { from, to }] of buckets.entries()) table.fill(index, quarter(from), quarter(to));
  return (at) => (at < start ? -1 : (table[quarter(at)] ?? -1));
}
