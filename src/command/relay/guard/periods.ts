import * as v from "valibot";
import { ZoneSchema } from "../../../core/formats/relay";
import {
  localDate,
  localDayStart,
  QUARTER_MS,
  quarterStart,
  type Span,
  toIso,
  utcMonthStart,
} from "../../../core/utilities/time";

/** A day or a month. Its name is its start, so it is the same wherever it is worked out. */
export interface Period extends Span {
  name: string;
  /** Of its first day, as in `2027-01-31`. */
  date: string;
}

const dayBetween = (from: number, to: number, date: string): Period => ({ from, to, name: toIso(from), date });
const covers = (period: Period | undefined, at: number): period is Period =>
  period !== undefined && period.from <= at && at < period.to;

/** A `TZ` that is empty, or a rule such as `JST-9`, names no zone. Its offset then stands for it, if that is in whole hours. */
export function localZone(): string | undefined {
  const hoursBehind = new Date().getTimezoneOffset() / 60;
  const ofOffset = hoursBehind === 0 ? "UTC" : `Etc/GMT${hoursBehind > 0 ? "+" : ""}${hoursBehind}`;
  return [Intl.DateTimeFormat().resolvedOptions().timeZone, ofOffset].find((zone) => v.is(ZoneSchema, zone));
}

/** Every zone's midnight falls on a quarter hour, whatever daylight saving does to the day's length. */
function dayIn(timeZone: string, at: number): Period {
  // Swedish writes dates as ISO 8601 does.
  const { format } = new Intl.DateTimeFormat("sv", { timeZone });
  const date = format(at);
  let from = quarterStart(at);
  let to = quarterStart(at);
  while (format(from - QUARTER_MS) === date) from -= QUARTER_MS;
  while (format(to) === date) to += QUARTER_MS;
  return dayBetween(from, to, date);
}

// Working dates out is most of what a cap would cost a call, so the latest are kept.
const latestDays = new Map<string | undefined, Period>();
let latestMonth: Period | undefined;

/** With no zone, the local day. */
export function dayOf(at: number, zone?: string): Period {
  const latest = latestDays.get(zone);
  if (covers(latest, at)) return latest;
  const day = zone ? dayIn(zone, at) : dayBetween(localDayStart(at), localDayStart(at, 1), localDate(at));
  latestDays.set(zone, day);
  return day;
}

export function monthOf(at: number): Period {
  if (covers(latestMonth, at)) return latestMonth;
  const name = toIso(at).slice(0, 7);
  latestMonth = { from: utcMonthStart(at), to: utcMonthStart(at, 1), name, date: `${name}-01` };
  return latestMonth;
}
