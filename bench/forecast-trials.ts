import { seededRandom, simulateUse, USE_PATTERNS, type UsePattern } from "../sandbox/simulated-use";
import { spread } from "../src/core/engine/derive/totals";
import { withLikelyElsewhere } from "../src/core/engine/forecast/elsewhere";
import { fitHabits, forecastAt } from "../src/core/engine/forecast/forecast";
import { type Balance, likelyUnseen } from "../src/core/engine/report/balance";
import { outlookOf } from "../src/core/engine/report/outlook";
import { DAY_MS, HOUR_MS, QUARTER_MS, quarterStart } from "../src/core/utilities/time";
import { median } from "./rows";

const PERIOD_DAYS = 30;
const NEVER_DAYS = 400;

/** The last three are working days with some off just now, the same with a holiday, and scripts that only typed balances show. */
export const KINDS_OF_USE = [...USE_PATTERNS, "days off", "holiday", "stale typed balance"] as const;
type KindOfUse = (typeof KINDS_OF_USE)[number];

const PATTERNS: Partial<Record<KindOfUse, UsePattern>> = {
  "days off": "weekdays",
  holiday: "weekdays",
  "stale typed balance": "steady",
};

const total = (quarters: Float64Array) => quarters.reduce((sum, credits) => sum + credits, 0);
const quartersIn = (days: number) => Math.round((days * DAY_MS) / QUARTER_MS);

/** What was spent, and what the engine has seen of the first 7 to 35 days. Work goes on as usual afterwards. */
function historyOf(kind: KindOfUse, seed: number, random: () => number) {
  const between = (least: number, most: number) => least + random() * (most - least);
  const startAt = quarterStart(Date.UTC(2027, 0, 1) + random() * 7 * DAY_MS);
  const utcOffsetMs = Math.round(between(-8, 12)) * HOUR_MS;
  const use = simulateUse({ pattern: PATTERNS[kind] ?? (kind as UsePattern), seed, startAt, days: 100, utcOffsetMs });
  const seen = quartersIn(between(kind === "holiday" ? 24 : kind === "days off" ? 12 : 7, 35));
  const now = startAt + seen * QUARTER_MS - 1;

  if (kind === "days off") use.fill(0, seen - quartersIn(between(2, 5)), seen);
  if (kind === "holiday") {
    const backFrom = seen - quartersIn(between(0, 2));
    use.fill(0, backFrom - quartersIn(between(7, 14)), backFrom);
  }
  const falls = [];
  let [quarters, balanceQuarter] = [use.subarray(0, seen), seen];
  if (kind === "stale typed balance") {
    const typedDays = Math.max(3, Math.floor(seen / quartersIn(1) - between(2, 14)));
    quarters = new Float64Array(seen);
    balanceQuarter = quartersIn(typedDays);
    for (let day = 0; day < typedDays; day++) {
      const credits = total(use.subarray(quartersIn(day), quartersIn(day + 1)));
      falls.push({ from: startAt + day * DAY_MS, to: startAt + (day + 1) * DAY_MS, credits });
    }
    for (const fall of falls) spread(fall, (quarter, credits) => (quarters[quarter - startAt / QUARTER_MS] += credits));
  }
  const seenAt = Math.min(now, startAt + balanceQuarter * QUARTER_MS);
  const { history, elsewhere } = withLikelyElsewhere({ startAt, quarters }, falls, [{ from: startAt, to: seenAt }]);
  const fit = forecastAt(
    fitHabits(history, () => utcOffsetMs),
    now,
  );

  /** The report's outlook, with this much truly left. */
  function outlookWith(credits: number, resetsAt = Number.POSITIVE_INFINITY) {
    const left = { credits: credits + total(use.subarray(balanceQuarter, seen)), seenAt };
    const balance = { left, cycle: { from: startAt, to: resetsAt } } as Balance;
    return outlookOf(balance, { fit, unseen: likelyUnseen(balance, elsewhere, now), usualCost: 1 }, now);
  }
  const period = quarters.subarray(Math.max(0, seen - quartersIn(PERIOD_DAYS)));
  const lineAt = (credits: number) =>
    now + ((credits + total(use.subarray(balanceQuarter, seen))) / total(period)) * period.length * QUARTER_MS;
  return { now, future: use.subarray(seen), outlookWith, lineAt };
}

function trial(kind: KindOfUse, seed: number) {
  const random = seededRandom(-seed);
  const { now, future, outlookWith, lineAt } = historyOf(kind, seed, random);
  const meanPerDay = total(future.subarray(0, quartersIn(28))) / 28;
  function goneAt(credits: number): number {
    let end = 0;
    for (let left = credits; left > 0; end++) left -= future[end] ?? left;
    return now + (end - 0.5) * QUARTER_MS;
  }

  // 1 to 14 days' mean spend is left, as it turns out to be.
  const credits = meanPerDay * (1 + random() * 13);
  const trueAt = goneAt(credits);
  const { runsOutAt, forecast } = outlookWith(credits);
  const instantOf = (at: string | null | undefined) => (at ? Date.parse(at) : now + NEVER_DAYS * DAY_MS);

  // A reset is 3 to 30 days off, and between half and twice the mean spend until then is left.
  const daysToReset = 3 + random() * 27;
  const resetsAt = now + daysToReset * DAY_MS;
  const creditsToReset = meanPerDay * daysToReset * (0.5 + random() * 1.5);
  return {
    errorHours: Math.abs(instantOf(runsOutAt) - trueAt) / HOUR_MS,
    lineErrorHours: Math.abs(lineAt(credits) - trueAt) / HOUR_MS,
    inRange: instantOf(forecast?.earliestAt) <= trueAt && trueAt <= instantOf(forecast?.latestAt),
    isSaidToLast: outlookWith(creditsToReset, resetsAt).forecast?.lastsUntilReset === true,
    lasts: goneAt(creditsToReset) >= resetsAt,
  };
}

/** The median error of the run-out time, beside that of a straight line through the period's spend, and how "will last" fares. */
export function backtest(kind: KindOfUse, firstSeed: number, count: number) {
  const trials = Array.from({ length: count }, (_, index) => trial(kind, firstSeed + index));
  const claims = trials.filter(({ isSaidToLast }) => isSaidToLast);
  const trueClaims = claims.filter(({ lasts }) => lasts).length;
  return {
    errorHours: median(trials.map(({ errorHours }) => errorHours)),
    lineErrorHours: median(trials.map(({ lineErrorHours }) => lineErrorHours)),
    shareInRange: trials.filter(({ inRange }) => inRange).length / count,
    shareOfClaimsFalse: 1 - trueClaims / claims.length,
    /** Of the balances that do last. It keeps a forecast that never reassures from passing. */
    shareSaidToLast: trueClaims / trials.filter(({ lasts }) => lasts).length,
  };
}
