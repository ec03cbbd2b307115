import { seededRandom, simulateUse, type UsePattern } from "../sandbox/simulated-use";
import { DAY_MS, HOUR_MS, QUARTER_MS, quarterStart } from "../src/basics/time";
import { fitHabits, forecastAt } from "../src/engine/forecast/forecast";
import { median } from "./rows";

const PERIOD_DAYS = 30;
const NEVER_DAYS = 400;

const total = (quarters: Float64Array) => quarters.reduce((sum, credits) => sum + credits, 0);

/** 7 to 35 days of history, and a balance of 1 to 14 days' mean spend, as it turns out to be. */
function trial(pattern: UsePattern, seed: number) {
  const random = seededRandom(-seed);
  const startAt = quarterStart(Date.UTC(2027, 0, 1) + random() * 7 * DAY_MS);
  const utcOffsetMs = Math.round(random() * 20 - 8) * HOUR_MS;
  const use = simulateUse({ pattern, seed, startAt, days: 100, utcOffsetMs });
  const quartersIn = (days: number) => Math.round((days * DAY_MS) / QUARTER_MS);

  const seen = quartersIn(7 + random() * 28);
  const now = startAt + seen * QUARTER_MS - 1;
  const credits = (total(use.subarray(seen, seen + quartersIn(28))) / 28) * (1 + random() * 13);
  let end = seen;
  for (let left = credits; left > 0; end++) left -= use[end] ?? left;
  const trueAt = startAt + (end - 0.5) * QUARTER_MS;

  const period = use.subarray(Math.max(0, seen - quartersIn(PERIOD_DAYS)), seen);
  const lineAt = now + (credits / total(period)) * period.length * QUARTER_MS;
  const history = { startAt, quarters: use.subarray(0, seen) };
  const habits = fitHabits(history, () => utcOffsetMs);
  const forecast = forecastAt(habits, now)?.runsOut(credits);
  const never = now + NEVER_DAYS * DAY_MS;
  return {
    errorHours: Math.abs((forecast?.at ?? never) - trueAt) / HOUR_MS,
    lineErrorHours: Math.abs(lineAt - trueAt) / HOUR_MS,
    inRange: (forecast?.earliestAt ?? never) <= trueAt && trueAt <= (forecast?.latestAt ?? never),
  };
}

/** The median error of the run-out time, beside that of a straight line through the period's spend. */
export function backtest(pattern: UsePattern, firstSeed: number, count: number) {
  const trials = Array.from({ length: count }, (_, index) => trial(pattern, firstSeed + index));
  return {
    errorHours: median(trials.map(({ errorHours }) => errorHours)),
    lineErrorHours: median(trials.map(({ lineErrorHours }) => lineErrorHours)),
    shareInRange: trials.filter(({ inRange }) => inRange).length / count,
  };
}
