import type { Account } from "../records/account";
import type { Call } from "../records/call";
import { SECOND_MS } from "../time";

const TICK_MS = 50;
const TICKS_PER_SECOND = SECOND_MS / TICK_MS;
/** Room for the present minute beside a relay's backlog, whose calls may be from any time. */
const SECONDS_KEPT = 300;

/** Slots by the second. Each second holds running sums: entry n is the slots of its first n ticks. */
class SlotCounter {
  readonly #seconds = new Map<number, number[]>();

  count(at: number, slots: number): void {
    const tick = Math.floor(at / TICK_MS);
    const second = Math.floor(tick / TICKS_PER_SECOND);
    if (slots < 0 && !this.#seconds.has(second)) return;
    const sums = this.#seconds.get(second) ?? Array<number>(TICKS_PER_SECOND + 1).fill(0);
    for (let end = (tick % TICKS_PER_SECOND) + 1; end < sums.length; end++) sums[end] = (sums[end] ?? 0) + slots;
    this.#seconds.set(second, sums);
    if (this.#seconds.size > SECONDS_KEPT) this.#seconds.delete(this.#seconds.keys().next().value ?? second);
  }

  within(until: number, windowMs: number): number {
    const end = Math.floor(until / TICK_MS) + 1;
    const start = end - Math.ceil(windowMs / TICK_MS);
    let slots = 0;
    for (let second = Math.floor(start / TICKS_PER_SECOND); second * TICKS_PER_SECOND < end; second++) {
      const sums = this.#seconds.get(second);
      const first = second * TICKS_PER_SECOND;
      if (sums) slots += (sums[Math.min(end - first, TICKS_PER_SECOND)] ?? 0) - (sums[Math.max(start - first, 0)] ?? 0);
    }
    return Math.max(0, slots);
  }
}

interface KeyPace {
  asked: SlotCounter;
  refused: SlotCounter;
  providersCount?: { used: number; at: number; windowMs: number };
}

/** Rate slots asked for lately, by key. Neither its size nor its work depends on the number of calls. */
export class Pace {
  readonly #byKeyId = new Map<string, KeyPace>();

  add(call: Call): void {
    const pace = this.#count(call, call.slots);
    const { limit, remaining, windowMs } = call.rateLimit ?? {};
    if (limit !== undefined && remaining !== undefined && windowMs && call.endedAt) {
      pace.providersCount = { used: limit - remaining, at: call.endedAt, windowMs };
    }
  }

  remove = (call: Call) => void this.#count(call, -call.slots);
  clear = () => this.#byKeyId.clear();
  forget = (keyId: string) => void this.#byKeyId.delete(keyId);

  /** Refused calls included: this is what shows above the limit on a chart. */
  asked = (account: Account, until: number, windowMs: number) =>
    this.#of(account).reduce((slots, { asked }) => slots + asked.within(until, windowMs), 0);

  /** What counts against the limit. The provider's own count wins, since it includes calls made elsewhere. */
  used(account: Account, now: number, windowMs: number): number {
    const keys = this.#of(account);
    const refused = keys.reduce((slots, key) => slots + key.refused.within(now, windowMs), 0);
    const counts = keys.flatMap(({ providersCount }) => providersCount ?? []);
    const fresh = counts.filter((count) => count.windowMs === windowMs && Math.abs(now - count.at) < SECOND_MS);
    return Math.max(0, this.asked(account, now, windowMs) - refused, ...fresh.map(({ used }) => used));
  }

  #of = ({ keys }: Account) => keys.flatMap(({ id }) => this.#byKeyId.get(id) ?? []);

  #count({ keyId, startedAt, status }: Call, slots: number): KeyPace {
    const pace = this.#byKeyId.get(keyId) ?? { asked: new SlotCounter(), refused: new SlotCounter() };
    this.#byKeyId.set(keyId, pace);
    pace.asked.count(startedAt, slots);
    if (status === 429) pace.refused.count(startedAt, slots);
    return pace;
  }
}
