/** An exact sliding window, with no burst. */
export class RateWindow {
  #takenAt: number[] = [];

  constructor(readonly windowMs: number) {}

  /** Takes the slots if they fit. `waitMs` is then 0, and otherwise how long until they would. */
  take(slots: number, limit: number, now: number): { waitMs: number; remaining: number } {
    if (!Number.isFinite(limit)) return { waitMs: 0, remaining: limit };
    this.#takenAt = this.#takenAt.filter((at) => at > now - this.windowMs);
    const excess = this.#takenAt.length + slots - limit;
    if (excess <= 0) this.#takenAt.push(...Array<number>(slots).fill(now));
    const waitMs = excess <= 0 ? 0 : (this.#takenAt[excess - 1] ?? now) + this.windowMs - now;
    return { waitMs, remaining: Math.max(0, limit - this.#takenAt.length) };
  }
}
