import type { AccountReport } from "../engine/report/report";
import { MINUTE_MS } from "../utilities/time";

// A mistyped balance would pass for spend or a top-up, so a very different figure soon after it takes its place.

const CORRECTABLE_FOR_MS = 5 * MINUTE_MS;
const FAR_OFF_SHARE = 0.2;
const WRONG_DIGIT_FACTOR = 5;

/** The last typed balance, for as long as another may correct it. */
export function justTypedOf({ typedBalances: [last] }: AccountReport, now: number) {
  return last && now - Date.parse(last.at) < CORRECTABLE_FOR_MS ? last : undefined;
}

/** Enough for a form, where the user sees the offer and can switch it off. */
export const isFarOff = (first: number, second: number) => Math.abs(second - first) > first * FAR_OFF_SHARE;

/** One has a digit too many or too few. The command takes only this, since a script may truly spend a lot within minutes. */
export const differByADigit = (first: number, second: number) =>
  Math.max(first, second) > WRONG_DIGIT_FACTOR * Math.min(first, second);
