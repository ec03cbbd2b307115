import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { parseJson } from "../../../core/providers/fields";
import { groupBy } from "../../../core/utilities/lists";
import { DAY_MS, toIso } from "../../../core/utilities/time";
import { type Guarded, GuardedSchema } from "../control/control";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "./data-folder";

// What the journal's calls do not say of a run. Runs and relays append to it with no lock, in a file for each UTC day.

const KEPT_MS = 31 * DAY_MS;

const LineSchema = v.object({
  id: v.string(),
  name: v.optional(v.string()),
  /** The run that started it. */
  withinId: v.optional(v.string()),
  startedAt: v.optional(v.number()),
  endedAt: v.optional(v.number()),
  exitStatus: v.optional(v.number()),
  /** All that one relay's guard has done to the run so far. */
  ofRelay: v.optional(v.object({ pid: v.number(), guarded: v.array(GuardedSchema) })),
});
type Line = v.InferOutput<typeof LineSchema>;
export type LoggedRun = Omit<Line, "ofRelay"> & { guardedByRelay: Map<number, Guarded[]> };

const logIn = (folder: string) => join(folder, "run-log");
const fileNameAt = (at: number) => `${toIso(at).slice(0, 10)}.jsonl`;
const filesIn = (folder: string) => (existsSync(logIn(folder)) ? readdirSync(logIn(folder)).sort() : []);

/** False if it cannot be written, which is no reason to fail a job. */
export function logRun(folder: string, line: Line): boolean {
  try {
    if (!existsSync(logIn(folder))) mkdirSync(logIn(folder), { mode: OWNER_ONLY_FOLDER });
    // The line break in front parts it from a line that a full disk has torn.
    appendFileSync(join(logIn(folder), fileNameAt(Date.now())), `\n${JSON.stringify(line)}`, { mode: OWNER_ONLY_FILE });
    return true;
  } catch {
    return false;
  }
}

export function loggedRuns(folder: string, since: number): LoggedRun[] {
  const lines = filesIn(folder)
    .filter((name) => name >= fileNameAt(since))
    .flatMap((name) => readFileSync(join(logIn(folder), name), "utf8").split("\n"))
    .map(parseJson)
    .filter((line) => v.is(LineSchema, line));
  return [...groupBy(lines, ({ id }) => id).values()].map((own) => {
    const { ofRelay: _, ...run } = Object.assign({}, ...own) as Line;
    const guardedByRelay = new Map(own.flatMap(({ ofRelay }) => (ofRelay ? [[ofRelay.pid, ofRelay.guarded]] : [])));
    return { ...run, guardedByRelay };
  });
}

export function pruneRunLog(folder: string): void {
  const firstKept = fileNameAt(Date.now() - KEPT_MS);
  for (const name of filesIn(folder)) if (name < firstKept) rmSync(join(logIn(folder), name), { force: true });
}
