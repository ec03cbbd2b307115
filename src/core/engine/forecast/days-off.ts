import { DAY_MS, type Span } from "../../utilities/time";
import { weekdayOf } from "./curve";
import { type Day, meanRate } from "./history";

// Days off say nothing of the pace at which work will go on, so the forecast leaves them out.

/** Of a busy day's spend. A monitor or a stray call does not make a working day. */
const QUIET_SHARE = 0.15;
/** Two weeks with their weekends. Work that has stopped for longer, and not begun again, has ended. */
const LONGEST_BREAK_DAYS = 17;
const FEWEST_BUSY_DAYS = 2;
/** Use that skips more days than this is occasional, and its quiet days are part of its pace. */
const LEAST_BUSY_SHARE = 0.55;
const HABIT_SHARE = 2 / 3;

const isWeekend = (dayNumber: number) => weekdayOf(dayNumber) % 6 === 0;

function quietRuns(days: readonly Day[], isQuiet: (day: Day) => boolean): Day[][] {
  const runs: Day[][] = [[]];
  for (const day of days) {
    if (isQuiet(day)) runs.at(-1)?.push(day);
    else runs.push([]);
  }
  return runs.filter(({ length }) => length > 0).sort((a, b) => b.length - a.length);
}

/** The days less those on which less than usual was spent for want of credits. */
export function withoutEmptyDays(days: readonly Day[], empty: readonly Span[], utcOffsetMs: (at: number) => number) {
  const localDayOf = (at: number) => Math.floor((at + utcOffsetMs(at)) / DAY_MS);
  const stretches = empty.map(({ from, to }) => ({ first: localDayOf(from), last: localDayOf(to) }));
  const wasEmpty = ({ number }: Day) => stretches.some(({ first, last }) => number >= first && number <= last);
  const usual = meanRate(days.filter((day) => !wasEmpty(day)));
  return days.filter((day) => !wasEmpty(day) || day.credits > usual * day.weight);
}

/** The days less each run of quiet ones that broke a habit, by taking in two days that are usually busy. */
export function withoutDaysOff(allDays: readonly Day[]): Day[] {
  const paces = allDays.flatMap(({ credits, weight }) => (credits > 0 && weight >= 0.5 ? credits / weight : []));
  const usual = paces.sort((a, b) => a - b)[Math.floor(paces.length / 2)] ?? 0;
  const isQuiet = ({ credits, weight }: Day) => credits <= QUIET_SHARE * usual * weight;
  const busyShare = (some: readonly Day[]) => some.filter((day) => !isQuiet(day)).length / some.length;

  let days = [...allDays];
  for (const run of quietRuns(allDays, isQuiet)) {
    const others = days.filter((day) => !run.includes(day));
    const seen = others.filter(({ weight }) => weight > 0);
    const isUsuallyBusy = ({ number }: Day) => {
      const alike = seen.filter((day) => weekdayOf(day.number) === weekdayOf(number));
      return alike.length === 0 ? !isWeekend(number) : busyShare(alike) >= HABIT_SHARE;
    };
    const missed = run.filter((day) => day.weight > 0 && isUsuallyBusy(day)).length;
    const isRegular = busyShare(seen) >= LEAST_BUSY_SHARE && busyShare(seen) * seen.length >= FEWEST_BUSY_DAYS;
    const hasEndedForGood = run.length > LONGEST_BREAK_DAYS && run.at(-1) === allDays.at(-1);
    if (isRegular && missed >= 2 && !hasEndedForGood) days = others;
  }
  return days;
}
