import { DAY_MS, HOUR_MS, localDayStart, MINUTE_MS, quarterStart, type Span } from "../src/core/utilities/time";
import { HABITS, type Habit, RAN_DRY, type Refusal, TROUBLES, type Trouble } from "./sample-history-cast";
import { seededRandom } from "./simulated-use";
import type { ProviderId } from "./simulators/apis";

export interface SampleSize {
  /** Single calls, all within the 30 days for which they are kept. */
  calls: number;
  /** Of totals. Days before the last 30 are never busier than in the usual sample. */
  days: number;
}

/** Two whole periods of 30 local days, so that the dashboard can compare them. */
export const USUAL_SIZE: SampleSize = { calls: 6_000, days: 62 };

export type SampleEvent = {
  at: number;
  provider: ProviderId;
  credits: number;
  /** After it. */
  balance?: number;
} & (
  | { kind: "call"; habit: Habit; subject: number; refusal?: Refusal }
  | { kind: "elsewhere" | "reading" }
  | { kind: "top-up"; leftover: number }
);

const REPEAT_SHARE = 0.02;
const TOP_UP_EVERY_DAYS = 28;
const RECENT_MS = 30 * DAY_MS - HOUR_MS;

const localTime = (now: number, daysAgo: number, hour: number) =>
  localDayStart(now, -daysAgo) + Math.round(hour * HOUR_MS);

/** When the browser was closed. */
export const sampleGap = (now: number): Span => ({ from: localTime(now, 13, 18), to: localTime(now, 10, 8) });

function busyness({ isScheduled }: Habit, at: number): number {
  if (isScheduled) return 1;
  const date = new Date(at);
  const ofHour = Math.exp(-(((date.getHours() - 13) / 4) ** 2));
  return (0.03 + 0.97 * ofHour) * (date.getDay() % 6 === 0 ? 0.15 : 1);
}

function troubleEvents(trouble: Trouble, now: number): SampleEvent[] {
  const { provider, site, served, refused, gapMs, daysAgo } = trouble;
  const habit = HABITS.find((each) => each.provider === provider && each.site === site);
  if (!habit) throw new Error(`${site} does not call ${provider}`);
  return Array.from({ length: served + refused }, (_, index) => ({
    kind: "call",
    at: localTime(now, daysAgo, trouble.hour) + index * gapMs,
    provider,
    habit,
    subject: -(daysAgo * 1_000 + Math.min(index, served)),
    ...(index < served ? { credits: habit.credits } : { credits: 0, refusal: trouble.refusal }),
  }));
}

/** Readings of the tracked key, scripts that nothing watches, and top-ups. */
function balanceEvents({ from, to }: Span, now: number, random: () => number): SampleEvent[] {
  const events: SampleEvent[] = [];
  for (let at = to; at >= from; at -= HOUR_MS) events.push({ kind: "reading", at, provider: "serpex", credits: 0 });
  for (let daysAgo = 0; localDayStart(now, -daysAgo) > from; daysAgo++) {
    const at = (hour: number) => localTime(now, daysAgo, hour);
    const credits = Math.round(20 + 40 * random());
    if (at(2) < to - 6 * HOUR_MS) events.push({ kind: "elsewhere", at: at(2), provider: "webscrape", credits });
    if (daysAgo % 3 === 2) events.push({ kind: "elsewhere", at: at(20), provider: "serpex", credits });
    const topUp = (provider: ProviderId, leftover: number) =>
      events.push({ kind: "top-up", at: at(RAN_DRY.hour + 1), provider, credits: 0, leftover });
    if (daysAgo % TOP_UP_EVERY_DAYS === RAN_DRY.daysAgo) topUp("webscrape", daysAgo === RAN_DRY.daysAgo ? 0 : 900);
    if (daysAgo % TOP_UP_EVERY_DAYS === 8) topUp("serpex", 600);
  }
  return events;
}

/** All that happens, oldest first. It is the same for any `now` within one quarter hour. */
export function sampleEvents(now: number, size: SampleSize): SampleEvent[] {
  const random = seededRandom(7);
  const to = quarterStart(now) - MINUTE_MS;
  const from = to - size.days * DAY_MS;
  const recentFrom = Math.max(from, to - RECENT_MS);
  const gap = sampleGap(now);
  const dryAt = localTime(now, RAN_DRY.daysAgo, RAN_DRY.hour);
  const isClosed = (at: number) => at >= gap.from && at < gap.to;
  const isDry = (at: number) => at >= dryAt && at <= dryAt + HOUR_MS;
  const lots = HABITS.flatMap((habit) => Array<Habit>(habit.weight).fill(habit));
  let subject = 0;

  function usualCalls(count: number, span: Span): SampleEvent[] {
    const calls: SampleEvent[] = [];
    while (calls.length < count) {
      const habit = lots[Math.floor(random() * lots.length)] as Habit;
      const { provider, credits } = habit;
      let at: number;
      do at = Math.floor(span.from + random() * (span.to - span.from));
      while (isClosed(at) || isDry(at) || random() > busyness(habit, at));
      const call = { kind: "call", at, provider, credits, habit, subject: ++subject } as const;
      calls.push(call);
      const againAt = at + Math.ceil(random() * 10 * MINUTE_MS);
      if (random() < REPEAT_SHARE && againAt < span.to && !isClosed(againAt) && !isDry(againAt)) {
        calls.push({ ...call, at: againAt });
      }
    }
    return calls.slice(0, count);
  }

  const troubles = TROUBLES.flatMap((trouble) => troubleEvents(trouble, now)).filter(({ at }) => at >= from);
  const recentTroubles = troubles.filter(({ at }) => at >= recentFrom).slice(0, size.calls);
  const older = { from, to: to - 30 * DAY_MS };
  const olderCount = Math.round((Math.min(size.calls, USUAL_SIZE.calls) * (older.to - from)) / RECENT_MS);
  return [
    ...usualCalls(size.calls - recentTroubles.length, { from: recentFrom, to: to - MINUTE_MS }),
    ...usualCalls(Math.max(0, olderCount), older),
    ...troubles.filter(({ at }) => at < recentFrom),
    ...recentTroubles,
    ...balanceEvents({ from, to }, now, random).filter(({ kind, at }) => kind === "elsewhere" || !isClosed(at)),
  ].sort((a, b) => a.at - b.at);
}

/** Works back from the balances at the end, so that those are known beforehand. */
export function addBalances(events: readonly SampleEvent[], finalBalances: Record<ProviderId, number>): void {
  const balances = { ...finalBalances };
  for (const event of events.toReversed()) {
    event.balance = balances[event.provider];
    balances[event.provider] = event.kind === "top-up" ? event.leftover : event.balance + event.credits;
  }
}
