import { sum } from "../../utilities/lists";
import { DAY_MS, QUARTER_MS, quarterOf } from "../../utilities/time";
import { creditsOnDay, GROWTH_DAYS } from "./curve";
import { withoutDaysOff, withoutEmptyDays } from "./days-off";
import { type SpendHistory, splitIntoDays, weekdayFactors, weighBy } from "./history";
import { fitLevel, type Level } from "./level";

type Habits = NonNullable<ReturnType<typeof fitHabits>>;
export type Forecast = NonNullable<ReturnType<typeof forecastAt>>;

const MIN_HISTORY_MS = 2 * DAY_MS;
const MIN_SPENDING_DAYS = 2;
const HORIZON_DAYS = 400;
/** Of the normal distribution, leaving a tenth on each side. */
const RANGE_Z = 1.28;
/** Credits are said to last only with this much to spare beyond the range: of its width, and of the largest burst. */
const CLAIM_MARGIN = 0.5;
/** An uneven past that is shorter than this may happen to hold few bursts, so its pace may be this many times too low. */
const DAYS_TO_SEE_BURSTS = 14;
const MISSED_BURSTS_FACTOR = 2;
/** Busy days come in runs, so a total varies more than independent days would. */
const CLUSTERING = 1.1;
/** Habits change, however even the past was; and a short past has not shown them all. */
const HABIT_VARIANCE_DAYS = 0.015;
/** Credits that outlast a day's work by a sliver run out that day, not after the next night or weekend. */
const DAY_END_SLACK = 0.02;

/** The factor by which the spend up to `credits` may be off, either way. */
function uncertainty({ rate, dayVariance, evidenceDays }: Level, credits: number): number {
  const relativeVariance = (CLUSTERING * dayVariance) / rate ** 2;
  const daysAhead = Math.max(credits / rate, 1 / 4);
  // The days to come vary, and so did the days from which the rate was found.
  const noise = relativeVariance * (1 / daysAhead + 1 / evidenceDays);
  return Math.exp(RANGE_Z * Math.sqrt(Math.log1p(noise + HABIT_VARIANCE_DAYS / evidenceDays)));
}

function mayHaveMissedBursts({ rate, dayVariance, evidenceDays }: Level): boolean {
  const isUneven = Math.sqrt(dayVariance) > rate / 2;
  return isUneven && evidenceDays < DAYS_TO_SEE_BURSTS;
}

/** Expected spend is a level, times the weekday's factor, times the time of day's share. Null on too little data. */
export function fitHabits(history: SpendHistory, utcOffsetMs: (at: number) => number, minHistoryMs = MIN_HISTORY_MS) {
  const { days: allDays, shares } = splitIntoDays(history, utcOffsetMs);
  const days = withoutDaysOff(withoutEmptyDays(allDays, history.empty ?? [], utcOffsetMs));
  if (days.filter((day) => day.credits > 0).length < MIN_SPENDING_DAYS) return null;
  const factors = weekdayFactors(days);
  const fitted = fitLevel(weighBy(days, factors));
  // Spend that is only likely is perfectly even, and is no evidence.
  const { measuredShare = 1 } = history;
  const level = {
    ...fitted,
    dayVariance: fitted.dayVariance / measuredShare,
    evidenceDays: fitted.evidenceDays * measuredShare,
  };
  const believedFrom = history.startAt + minHistoryMs;
  const spentThisQuarter = history.quarters.at(-1) ?? 0;
  return { shares, factors, level, utcOffsetMs, believedFrom, spentThisQuarter };
}

/** `now` lies in the last quarter hour of the history that was fitted. */
export function forecastAt(habits: Habits | null, now: number) {
  if (!habits || now < habits.believedFrom) return null;
  const { shares, factors, level, utcOffsetMs, spentThisQuarter } = habits;
  const localNow = now + utcOffsetMs(now);
  const today = Math.floor(localNow / DAY_MS);
  const trend = { today, rate: level.rate, growthPerDay: level.growthPerDay, weekdayFactors: factors };
  const creditsOn = (day: number) => creditsOnDay(trend, day);

  const shareBy = (timeOfDayMs: number) => {
    const slot = Math.floor(timeOfDayMs / QUARTER_MS);
    return sum(shares.slice(0, slot)) + (shares[slot] ?? 0) * (timeOfDayMs / QUARTER_MS - slot);
  };
  const timeOfShare = (target: number) => {
    let left = target;
    for (const [slot, share] of shares.entries()) {
      if (share > 0 && left <= share) return (slot + left / share) * QUARTER_MS;
      left -= share;
    }
    return DAY_MS - 1;
  };

  // A daily job that has just run in this quarter hour is not expected again in the rest of it.
  const slotStartMs = quarterOf(localNow % DAY_MS) * QUARTER_MS;
  const expectedBy = (timeOfDayMs: number) => creditsOn(today) * shareBy(timeOfDayMs);
  const doneByNow = Math.max(expectedBy(localNow % DAY_MS), expectedBy(slotStartMs) + spentThisQuarter);
  const behindUs = Math.min(doneByNow, expectedBy(slotStartMs + QUARTER_MS));

  function whenSpent(credits: number): number | null {
    if (credits <= 0) return now;
    let left = credits + behindUs;
    for (let day = today; day <= today + HORIZON_DAYS; day++) {
      const expected = creditsOn(day);
      if (left <= expected * (1 + DAY_END_SLACK)) {
        const local = day * DAY_MS + timeOfShare(Math.min(left / expected, 1) - 1e-9);
        const at = Math.floor(local - utcOffsetMs(local - utcOffsetMs(local)));
        if (at > now || left <= expected) return Math.max(now, at);
      }
      left -= expected;
    }
    return null;
  }

  return {
    /** At today's pace, averaged over a week. */
    creditsPerDay: level.rate,
    curve: { ...trend, restOfToday: Math.max(0, creditsOn(today) - behindUs) },
    /**
     * When a balance will be gone, of which `unseen` is likely to be spent already. The range is meant to hold four times in
     * five. Null is beyond 400 days.
     */
    runsOut(credits: number, unseen = 0) {
      const factor = level.rate > 0 ? uncertainty(level, credits) : 1;
      // Were that growth real, the pace would have been rising from the middle of the past to the middle of the wait.
      const daysOfGrowth = (level.evidenceDays + Math.min(credits / (level.rate || 1), GROWTH_DAYS)) / 2;
      const earlyFactor = factor * (1 + level.doubtedGrowth * daysOfGrowth) * level.doubtedDrop;
      const margin = factor ** CLAIM_MARGIN * (mayHaveMissedBursts(level) ? MISSED_BURSTS_FACTOR : 1);
      const sureCredits = credits / (earlyFactor * margin) - CLAIM_MARGIN * level.largestBurst;
      return {
        at: whenSpent(credits - unseen),
        earliestAt: whenSpent(credits / earlyFactor - unseen),
        latestAt: whenSpent(credits * factor - unseen),
        /** Until then the credits can be said to last. */
        sureUntil: whenSpent(sureCredits - unseen),
        fastest: earlyFactor,
        slowest: 1 / factor,
      };
    },
    /** The expected further spend from now until then. */
    spendBy(at: number) {
      if (at <= now) return 0;
      const until = Math.min(at, now + HORIZON_DAYS * DAY_MS);
      const local = until + utcOffsetMs(until);
      const lastDay = Math.floor(local / DAY_MS);
      let credits = creditsOn(lastDay) * shareBy(local % DAY_MS) - behindUs;
      for (let day = today; day < lastDay; day++) credits += creditsOn(day);
      return Math.max(0, credits);
    },
  };
}
