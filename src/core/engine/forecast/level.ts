import { highest, sum } from "../../utilities/lists";
import { type Day, meanRate, scepticism, squaredError } from "./history";

export interface Level {
  /** Credits on an average day of the week, as of the last day seen. */
  rate: number;
  growthPerDay: number;
  /** Of one day's spend about the fit. */
  dayVariance: number;
  /** How many days' worth of evidence `rate` rests on. */
  evidenceDays: number;
  /** Daily growth that the days hint at, as a share of the rate, but too weakly to be counted on. */
  doubtedGrowth: number;
  /** How many times `rate` the pace was before a drop that is too recent to be counted on. 1 if there was none. */
  doubtedDrop: number;
  /** The most by which one day has passed `rate`. */
  largestBurst: number;
}

interface Fit extends Omit<Level, "dayVariance" | "doubtedGrowth" | "doubtedDrop" | "largestBurst"> {
  /** The pace before it fell to `rate`, if it has lately. */
  earlierRate?: number;
  error: number;
  /** The log-likelihood that it must gain, doubled, to be believed over a flat rate. */
  penalty: number;
}

const MIN_DAYS_FOR_CHANGE = 7;
const MIN_DAYS_AFTER_STEP = 3;
/** Until then a lower pace may be a slow week. */
const DAYS_TO_TRUST_DROP = 14;
const TREND_PENALTY = 8;
const STEP_PENALTY = 16;
/** A line's end is four times as uncertain as its middle. */
const TREND_EVIDENCE = 1 / 4;

/** Growth tends to compound, so even a line that is believed may fall short by this share of its slope. */
const TREND_DOUBT = 1 / 4;

const weightOf = (days: readonly Day[]) => sum(days, (day) => day.weight);

function flat(days: readonly Day[]): Fit {
  const rate = meanRate(days);
  return { rate, growthPerDay: 0, evidenceDays: weightOf(days), error: squaredError(days, () => rate), penalty: 0 };
}

function trend(days: readonly Day[]): Fit {
  const mean = meanRate(days);
  const middle = sum(days, (day) => day.weight * day.number) / weightOf(days);
  const spread = sum(days, (day) => day.weight * (day.number - middle) ** 2);
  const slope = sum(days, (day) => (day.credits - day.weight * mean) * (day.number - middle)) / (spread || 1);
  const rateOn = (number: number) => mean + slope * (number - middle);
  return {
    // A falling line can end below zero while the account still spends.
    rate: Math.max(rateOn(days.at(-1)?.number ?? middle), meanRate(days.slice(-MIN_DAYS_FOR_CHANGE)) / 2),
    // A decline is not carried forward: that would promise credits that may not last.
    growthPerDay: Math.max(0, slope),
    earlierRate: mean,
    evidenceDays: weightOf(days) * TREND_EVIDENCE,
    error: squaredError(days, (day) => rateOn(day.number)),
    penalty: TREND_PENALTY,
  };
}

/** A new pace from some day on, as when a script is started or stopped. */
const steps = (days: readonly Day[]): Fit[] =>
  days.flatMap((_, index) => {
    const after = flat(days.slice(index));
    if (index === 0 || after.evidenceDays < MIN_DAYS_AFTER_STEP) return [];
    const before = flat(days.slice(0, index));
    const earlierRate = after.evidenceDays < DAYS_TO_TRUST_DROP ? before.rate : undefined;
    return { ...after, earlierRate, error: after.error + before.error, penalty: STEP_PENALTY };
  });

/** The simplest of a flat rate, a trend and a step that explains the days. */
export function fitLevel(allDays: readonly Day[]): Level {
  const days = allDays.filter((day) => day.weight > 0);
  const plain = flat(days);
  // Keeps rounding errors from choosing between fits that are all perfect.
  const leastError = (plain.rate / 100) ** 2 * days.length;
  const cost = (fit: Fit) => days.length * Math.log(fit.error + leastError) + fit.penalty * scepticism(fit.error, days);
  const line = trend(days);
  const others = days.length >= MIN_DAYS_FOR_CHANGE ? [line, ...steps(days)] : [];
  const best = others.reduce((a, b) => (cost(b) < cost(a) ? b : a), plain);
  const { rate, earlierRate = rate, growthPerDay, evidenceDays, error } = best;
  const mostAboveRate = highest(days, (day) => day.credits - day.weight * rate);
  const lineGrowth = line.growthPerDay / (rate || 1);
  // A clear step tilts the line too, and is no sign of more to come.
  const isClearStep = line.error > error * 2;
  return {
    rate,
    growthPerDay,
    evidenceDays,
    dayVariance: error / Math.max(1, days.length - 2),
    largestBurst: Math.max(0, mostAboveRate),
    doubtedDrop: rate > 0 ? Math.max(1, earlierRate / rate) : 1,
    doubtedGrowth: isClearStep ? 0 : lineGrowth * (best === line ? TREND_DOUBT : 1),
  };
}
