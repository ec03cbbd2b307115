import browser from "webextension-polyfill";
import { MINUTE_MS } from "../../core/utilities/time";

/** Runs something at an instant: by a timer, which is exact, or else by an alarm, which outlasts a suspension. */
export class Wakeup {
  #at: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly name: string,
    private readonly action: () => unknown,
  ) {
    browser.alarms.onAlarm.addListener((alarm) => alarm.name === name && this.#ring());
  }

  /** Replaces the instant set before. Infinity is never. */
  set(at: number): void {
    if (at === this.#at) return;
    this.#at = at;
    clearTimeout(this.#timer);
    const waitMs = at - Date.now();
    if (waitMs < MINUTE_MS) this.#timer = setTimeout(() => this.#ring(), waitMs);
    if (Number.isFinite(at)) browser.alarms.create(this.name, { when: at });
    else browser.alarms.clear(this.name);
  }

  #ring(): void {
    this.#at = undefined;
    this.action();
  }
}

const NUDGE_EVERY_MS = 5_000;

/** A browser suspends a background that has asked it nothing for 30 s, even in the middle of a restore or a migration. */
export function keepingAwake<Result>(work: Promise<Result>): Promise<Result> {
  const nudging = setInterval(() => browser.runtime.getPlatformInfo(), NUDGE_EVERY_MS);
  return work.finally(() => clearInterval(nudging));
}
