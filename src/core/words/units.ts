import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS, SECOND_MS } from "../utilities/time";

/** Making a formatter costs many times what using one does, so each is made once, when first needed. */
function formatter(options: Intl.NumberFormatOptions) {
  let made: Intl.NumberFormat | undefined;
  return (figure: number) => {
    made ??= new Intl.NumberFormat(undefined, options);
    return made.format(figure);
  };
}

const DOLLARS = { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol" } as const;
const formatRemainder = formatter({ maximumSignificantDigits: 2 });
const formatAmount = formatter({ maximumFractionDigits: 2 });
const formatWholeUsd = formatter({ ...DOLLARS, minimumFractionDigits: 0 });
const formatTwoPlaces = formatter(DOLLARS);
const formatBelowCent = formatter({ ...DOLLARS, maximumSignificantDigits: 1 });

/** Never rounds a remainder down to nothing. */
export const formatCredits = (credits: number) => (credits < 1 ? formatRemainder : formatAmount)(credits);

/** Never rounds a cost down to nothing. */
export const formatCents = (usd: number) => (usd > 0 && usd < 0.005 ? formatBelowCent : formatTwoPlaces)(usd);

export const formatUsd = (usd: number) => (Number.isInteger(usd) ? formatWholeUsd : formatCents)(usd);

export const plural = (count: number, noun: string) => `${formatCredits(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Rounds up, so that a wait is never understated. */
export function formatWait(waitMs: number): string {
  if (waitMs <= 2 * MINUTE_MS) return `${Math.max(0, Math.ceil(waitMs / SECOND_MS))} s`;
  if (waitMs <= 2 * HOUR_MS) return `${Math.ceil(waitMs / MINUTE_MS)} min`;
  if (waitMs <= 2 * DAY_MS) return `${Math.ceil(waitMs / HOUR_MS)} h`;
  return plural(Math.ceil(waitMs / DAY_MS), "day");
}

/** "today", "tomorrow", a weekday within the week, or else a date. */
export function formatDay(at: number, now: number): string {
  if (at < localDayStart(now, 1)) return "today";
  if (at < localDayStart(now, 2)) return "tomorrow";
  const style: Intl.DateTimeFormatOptions =
    at < localDayStart(now, 7)
      ? { weekday: "long" }
      : { day: "numeric", month: "short", year: at - now > 300 * DAY_MS ? "numeric" : undefined };
  return new Date(at).toLocaleDateString(undefined, style);
}

/** "Runs out today", "Runs out around Thursday". */
export function describeRunOut(at: number, now: number): string {
  return `Runs out ${at < localDayStart(now, 2) ? "" : "around "}${formatDay(at, now)}`;
}

export const accountTitle = ({ providerName, label }: { providerName: string; label: string }) =>
  `${providerName} ${label}`;

const WINDOW_NAMES: Record<number, string> = { [SECOND_MS]: "a second", [MINUTE_MS]: "a minute", [HOUR_MS]: "an hour" };

export const perWindow = (windowMs: number) => WINDOW_NAMES[windowMs] ?? `in ${formatWait(windowMs)}`;

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
