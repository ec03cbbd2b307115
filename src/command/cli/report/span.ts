import { KEPT_DAYS } from "../../../core/engine/derive/totals";
import { historyStart, parseDate } from "../../../core/insights/range";
import {
  HOUR_MS,
  localDate,
  localDayStart,
  quarterStart,
  type Span,
  utcMonthStart,
} from "../../../core/utilities/time";
import { Misuse, type Values } from "../arguments/options";

// Days are local and months are UTC, as on the dashboard. Totals are kept by the quarter hour.

const USUAL_DAYS = "7d";
const USUAL_MONTHS = 12;

function monthNamed(text: string): Span | undefined {
  const from = /^\d{4}-\d\d$/.test(text) ? Date.parse(`${text}-01`) : Number.NaN;
  return Number.isNaN(from) ? undefined : { from, to: utcMonthStart(from, 1) };
}

function dayOrMonthNamed(text: string): Span | undefined {
  const day = parseDate(text);
  return day === undefined ? monthNamed(text) : { from: day, to: localDayStart(day, 1) };
}

/** Days count the last one too. */
function countedBack(text: string, from: number): number | undefined {
  const [, count, unit = ""] = /^(\d+)\s*(d|days?|h|hours?)$/i.exec(text) ?? [];
  if (!(Number(count) > 0)) return undefined;
  const isInDays = unit.toLowerCase().startsWith("d");
  return isInDays ? localDayStart(from, 1 - Number(count)) : quarterStart(from - Number(count) * HOUR_MS);
}

/** In whole months, a date stands for its month, so that no row has only a part of one. */
export function readSpan(values: Values, now: number, isInMonths: boolean): Span {
  const since = values.since?.trim();
  const until = values.until?.trim();
  const named = (text: string) => dayOrMonthNamed(isInMonths && parseDate(text) ? text.slice(0, 7) : text);
  const last = until === undefined ? undefined : named(until);
  if (until !== undefined && !last) throw new Misuse("--until takes a date or a month, as in 2027-01-31 or 2027-01.");
  const to = Math.min(last?.to ?? Number.POSITIVE_INFINITY, localDayStart(now, 1));

  const firstWholeMonth = utcMonthStart(historyStart(now) - 1, 1);
  const lastInstant = Math.min(now, to - 1);
  function usualStart(): number | undefined {
    if (isInMonths) return Math.max(utcMonthStart(lastInstant, 1 - USUAL_MONTHS), firstWholeMonth);
    return (until !== undefined && monthNamed(until)?.from) || countedBack(USUAL_DAYS, lastInstant);
  }
  function givenStart(text: string): number | undefined {
    const counted = countedBack(text, now);
    if (counted === undefined) return named(text)?.from;
    if (!isInMonths || !(counted >= historyStart(now))) return counted;
    return Math.max(named(localDate(counted))?.from ?? 0, firstWholeMonth);
  }
  const from = since === undefined ? usualStart() : givenStart(since);
  if (from === undefined) {
    throw new Misuse("--since takes days, hours, a date or a month, as in 7d, 24h, 2027-01-31 or 2027-01.");
  }
  if (from > now) throw new Misuse("That day is still to come.");
  if (!(Math.min(from, to) >= historyStart(now))) throw new Misuse(`History is kept for ${KEPT_DAYS} days.`);
  if (from >= to) throw new Misuse("--until is before --since.");
  return { from, to };
}
