import { sum } from "../utilities/lists";
import { DAY_MS, SECOND_MS } from "../utilities/time";

/** A time further off than this, either way, is a server's bug. */
const FURTHEST_SECONDS = (366 * DAY_MS) / SECOND_MS;
const FIRST_EPOCH_SECOND = 1e9;
const FIRST_EPOCH_MS = 1e12;

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const HTTP_DATES = [
  /^\w+, (?<day>\d\d)[ -](?<month>\w{3})[ -](?<year>\d\d|\d{4}) (?<time>\d\d:\d\d:\d\d) GMT$/,
  /^\w{3} (?<month>\w{3}) {1,2}(?<day>\d\d?) (?<time>\d\d:\d\d:\d\d) (?<year>\d{4})$/,
];
const RFC_3339 = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/i;

export const asCount = (value: unknown) =>
  typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? Math.abs(value) : null;

export function asSeconds(value: unknown): number | null {
  const seconds = asCount(value);
  return seconds !== null && seconds <= FURTHEST_SECONDS ? seconds : null;
}

/** Stricter than `Number`, which takes an empty text, hexadecimal and exponents. */
export const parseDecimal = (text: string) => (/^\d+(\.\d+)?$/.test(text) ? asCount(Number(text)) : null);

function parseRfc3339(text: string): number | null {
  const day = RFC_3339.exec(text)?.[1];
  const at = Date.parse(text);
  // Date.parse rolls 31 April over into May.
  return day && !Number.isNaN(at) && new Date(day).toJSON()?.startsWith(day) ? at : null;
}

/** The three HTTP forms, which are all UTC, or RFC 3339 with a zone. */
export function parseDate(text: string): number | null {
  const parts = HTTP_DATES.map((form) => form.exec(text)?.groups).find(Boolean);
  if (!parts) return parseRfc3339(text);
  const { year = "", month = "", day = "", time } = parts;
  const monthNumber = String(MONTHS.indexOf(month) + 1);
  return parseRfc3339(`${year.padStart(4, "20")}-${monthNumber.padStart(2, "0")}-${day.padStart(2, "0")}T${time}Z`);
}

function secondsUntil(at: number | null, serverNowMs: number): number | null {
  if (at === null) return null;
  const seconds = (at - serverNowMs) / SECOND_MS;
  return Math.abs(seconds) <= FURTHEST_SECONDS ? Math.max(0, seconds) : null;
}

export const parseRetryAfter = (text: string, serverNowMs: number) =>
  asSeconds(parseDecimal(text)) ?? secondsUntil(parseDate(text), serverNowMs);

const UNIT_SECONDS: Record<string, number> = { h: 3_600, m: 60, s: 1, ms: 0.001 };

/** Such as `6m0s` or `120ms`. */
function parseDuration(text: string): number | null {
  if (!/^(\d+(\.\d+)?(h|ms|m|s)){1,4}$/.test(text)) return null;
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return asSeconds(sum(parts, ([, count, unit = ""]) => Number(count) * (UNIT_SECONDS[unit] ?? 0)));
}

/** Servers send a delay, a duration, epoch seconds, epoch milliseconds or a date under the same name. */
export function parseReset(text: string, serverNowMs: number): number | null {
  const number = parseDecimal(text);
  if (number === null || number < FIRST_EPOCH_SECOND) return parseRetryAfter(text, serverNowMs) ?? parseDuration(text);
  return secondsUntil(number < FIRST_EPOCH_MS ? number * SECOND_MS : number, serverNowMs);
}
