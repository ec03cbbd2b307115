import type { Account } from "../records/account";
import type { Call } from "../records/call";
import { MINUTE_MS, SECOND_MS } from "../time";

const TICK_MS = 50;
const TICKS_KEPT = (2 * MINUTE_MS) / TICK_MS;

interface Tick {
  asked: number;
  refused: number;
}

/** Rate slots asked for over the last two minutes, by key. Its size does not depend on the number of calls. */
export class Pace {
  readonly #ticks = new Map<string, Map<number, Tick>>();
  readonly #providersCount = new Map<string, { used: number; at: number; windowMs: number }>();

  add = (call: Call) => this.#count(call, 1);
  remove = (call: Call) => this.#count(call, -1);

  clear(): void {
    this.#ticks.clear();
    this.#providersCount.clear();
  }

  forget(keyId: string): void {
    this.#ticks.delete(keyId);
    this.#providersCount.delete(keyId);
  }

  /** Refused calls included: this is what shows above the limit on a chart. */
  asked = (account: Account, until: number, windowMs: number) => this.#sum(account, until, windowMs).asked;

  /** What counts against the limit. The provider's own count wins, since it includes calls made elsewhere. */
  used(account: Account, now: number, windowMs: number): number {
    const { asked, refused } = this.#sum(account, now, windowMs);
    const counts = account.keys.flatMap(({ id }) => this.#providersCount.get(id) ?? []);
    const fresh = counts.filter((count) => count.windowMs === windowMs && Math.abs(now - count.at) < SECOND_MS);
    return Math.max(0, asked - refused, ...fresh.map(({ used }) => used));
  }

  #count(call: Call, sign: 1 | -1): void {
    const ticks = this.#ticks.get(call.keyId) ?? new Map<number, Tick>();
    this.#ticks.set(call.keyId, ticks);
    const index = Math.floor(call.startedAt / TICK_MS);
    const tick = ticks.get(index) ?? { asked: 0, refused: 0 };
    ticks.set(index, tick);
    tick.asked += sign * call.slots;
    if (call.status === 429) tick.refused += sign * call.slots;
    for (const old of ticks.keys()) {
      if (Math.abs(index - old) <= TICKS_KEPT || sign < 0) break;
      // A job's start may be rewritten hours later, and must not push out the present.
      ticks.delete(Math.min(old, index));
      if (old > index) break;
    }

    const { limit, remaining, windowMs } = call.rateLimit ?? {};
    if (limit !== undefined && remaining !== undefined && windowMs && call.endedAt) {
      this.#providersCount.set(call.keyId, { used: limit - remaining, at: call.endedAt, windowMs });
    }
  }

  #sum(account: Account, until: number, windowMs: number): Tick {
    const last = Math.floor(until / TICK_MS);
    const sum = { asked: 0, refused: 0 };
    for (const { id } of account.keys) {
      for (const [index, { asked, refused }] of this.#ticks.get(id) ?? []) {
        if (index > last || index <= last - windowMs / TICK_MS) continue;
        sum.asked += asked;
        sum.refused += refused;
      }
    }
    return sum;
  }
}
