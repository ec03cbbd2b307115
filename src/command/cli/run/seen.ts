import { existsSync } from "node:fs";
import { isPassed } from "../../../core/figures/caps";
import type { CapReport } from "../../../core/records/relay-guard";
import { messageOf } from "../../../core/utilities/errors";
import { MINUTE_MS } from "../../../core/utilities/time";
import type { Guarded, RelayOptions, RunEnd } from "../../relay/control/control";
import { journalIn } from "../../relay/data-folder/journal";
import { loggedRuns } from "../../relay/data-folder/run-log";
import { isInTeam } from "../../relay/data-folder/saved-settings";
import { digestOf } from "../../relay/figures/run-digest";
import { RunIndex } from "../../relay/figures/run-index";
import { type RunTotals, runTotals } from "../../relay/figures/run-totals";
import { refusedCalls } from "../../relay/guard/guarded";
import { say } from "./say";
import type { Watch } from "./watch";

/** What was seen of a run. `end` is absent if no relay was left to ask. */
export interface Seen {
  totals: RunTotals[];
  guarded: Guarded[];
  end: RunEnd | undefined;
  wasFolderDeleted: boolean;
  /** It has lasted so long, or so many calls have come meanwhile, that its first ones may have been dropped. */
  hasOutlastedJournal: boolean;
  /** Its team may lack some of its calls. */
  isNotHandedIn: boolean;
}

interface Beginning {
  id: string;
  startedAt: number;
  journalFile: number;
}

/** A journal that cannot be read is no reason to keep a job from starting. The summary will say so. */
export function currentJournalFile(dataFolder: string): number {
  try {
    return journalIn(dataFolder).currentFile;
  } catch {
    return 0;
  }
}

/** What the folder has, and what the relay has in memory because the disk would not take it. */
export async function whatWasSeen(watch: Watch, options: RelayOptions, beginning: Beginning): Promise<Seen> {
  const { dataFolder } = options;
  const { id, startedAt, journalFile } = beginning;
  const end = existsSync(dataFolder) ? await watch.end().catch((error) => void say(messageOf(error))) : undefined;
  const journal = journalIn(dataFolder);
  async function* digests() {
    yield digestOf(end?.unsaved ?? []);
    yield* new RunIndex(dataFolder, journal).digests(({ first }) => first >= journalFile);
  }
  const totals = await runTotals(digests(), { runsOf: (runIds) => (runIds.includes(id) ? [id] : []) });
  // The clock may have been set back a little meanwhile.
  const since = Math.min(startedAt, Date.now()) - MINUTE_MS;
  const byRelay = new Map(loggedRuns(dataFolder, since).find((run) => run.id === id)?.guardedByRelay);
  if (end) byRelay.set(end.relayPid, end.guarded);
  const isNotHandedIn = totals.length > 0 && isInTeam(options) && !end?.isHandedIn;
  return {
    end,
    totals,
    guarded: [...byRelay.values()].flat(),
    wasFolderDeleted: watch.wasFolderDeleted(),
    hasOutlastedJournal: journal.wholeSince > startedAt,
    isNotHandedIn,
  };
}

export const isIncomplete = ({ end, wasFolderDeleted, hasOutlastedJournal }: Seen) =>
  wasFolderDeleted || hasOutlastedJournal || end?.hasLostCalls === true;

export const sawNoCall = (seen: Seen) =>
  seen.totals.length + seen.guarded.length === 0 && !seen.end?.unreached?.length && !isIncomplete(seen);

/** The caps on the providers that it called. */
export const capsOn = ({ end, totals }: Seen): CapReport[] =>
  end?.report.caps.filter((cap) => totals.some(({ provider }) => provider === cap.provider)) ?? [];

/** What `--quiet` does not hide. */
export function hasBadNews(seen: Seen): boolean {
  const { totals, guarded, end } = seen;
  const { unsaved = [], unreached = [], refusedFor = [], report } = end ?? {};
  return (
    isIncomplete(seen) ||
    seen.isNotHandedIn ||
    refusedCalls(guarded) > 0 ||
    totals.some(({ throttled, outOfCredits, badKey }) => throttled + outOfCredits + badKey > 0) ||
    [unsaved, unreached, refusedFor, report?.problems ?? []].some(({ length }) => length > 0) ||
    capsOn(seen).some(isPassed)
  );
}
