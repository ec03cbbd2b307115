import * as v from "valibot";
import { CAUSES } from "../providers/provider";

const LAST_INSTANT = Date.UTC(9999, 0);

export const Instant = v.pipe(v.number(), v.minValue(0), v.maxValue(LAST_INSTANT));
export const Signed = v.pipe(v.number(), v.finite());
export const Amount = v.pipe(v.number(), v.minValue(0), v.maxValue(Number.MAX_SAFE_INTEGER));
export const Text = v.pipe(v.string(), v.maxLength(400));
export const Flag = v.optional(v.boolean());
export const CauseName = v.picklist(CAUSES);
export const SpanSchema = v.object({ from: Instant, to: Instant });

/** One loop instead of a schema for each number: a year of totals holds millions. */
export const packed = ({ width }: { width: number }, least = 0) =>
  v.custom<number[]>(
    (numbers) =>
      Array.isArray(numbers) &&
      numbers.length % width === 0 &&
      numbers.every((number) => typeof number === "number" && number >= least && number <= Number.MAX_SAFE_INTEGER),
  );
