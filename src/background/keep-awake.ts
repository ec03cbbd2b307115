import browser from "webextension-polyfill";

const NUDGE_EVERY_MS = 5_000;

/** A browser suspends a background that has asked it nothing for 30 s, even in the middle of a restore or a migration. */
export function keepingAwake<Result>(work: Promise<Result>): Promise<Result> {
  const nudging = setInterval(() => browser.runtime.getPlatformInfo(), NUDGE_EVERY_MS);
  return work.finally(() => clearInterval(nudging));
}
