import browser from "webextension-polyfill";
import { withNoReply } from "../core/call/finish-call";
import { isInFlight } from "../core/call/outcome";
import type { Ledger } from "../core/ledger/ledger";
import { noteGap } from "../core/ledger/steady-clock";

export interface BrowserRun {
  /** Request ids are unique only within a run. */
  id: string;
  /** The browser or the extension has started since the background last ran. */
  isNew: boolean;
}

/** Session storage outlasts the background's suspension, and nothing more. */
export async function findBrowserRun(): Promise<BrowserRun> {
  const { runId } = await browser.storage.session.get("runId");
  if (typeof runId === "string") return { id: runId, isNew: false };
  const id = crypto.randomUUID().slice(-12);
  await browser.storage.session.set({ runId: id });
  return { id, isNew: true };
}

/** Nothing was watching since the last run, and its open calls will have no reply. */
export async function closeLastRun(ledger: Ledger): Promise<void> {
  const from = ledger.profile.latestAt;
  const now = ledger.now();
  noteGap(ledger.profile, { from, to: now });
  ledger.saveProfile();
  for (const call of [...ledger.calls.values()].filter(isInFlight)) await ledger.record(withNoReply(call, now), call);
}
