import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../../../package.json";
import { parseJson } from "../../../core/providers/fields";
import { MINUTE_MS, QUARTER_MS, quarterStart } from "../../../core/utilities/time";
import type { RelayReport } from "../control/control";
import { replaceFile } from "../data-folder/data-folder";
import { journalIn } from "../data-folder/journal";
import { settingsIn } from "../data-folder/saved-settings";

/**
 * The engine begins by loading the last three minutes of calls, which after a flood takes a second. So a relay that ends in
 * one leaves its last report, for as long as nothing but those minutes' passing would change it.
 */

export const FLOOD_CALLS = 2_000;
const LOADED_MS = 3 * MINUTE_MS;

const fileIn = (folder: string) => join(folder, "last-report.json");
const stateOf = (folder: string) => JSON.stringify([version, settingsIn(folder), journalIn(folder).lastNumber]);

/** `changesAt` is when time alone will next change a status. */
export function leaveReport(folder: string, report: RelayReport, changesAt: number): void {
  const now = Date.now();
  const until = Math.min(changesAt, now + LOADED_MS, quarterStart(now) + QUARTER_MS);
  replaceFile(fileIn(folder), JSON.stringify({ state: stateOf(folder), until, report }));
}

export function reportLeftIn(folder: string): RelayReport | undefined {
  if (!existsSync(fileIn(folder))) return undefined;
  const { state, until, report } = Object(parseJson(readFileSync(fileIn(folder), "utf8")));
  const holds = state === stateOf(folder) && Date.now() < until && until - Date.now() <= LOADED_MS;
  return holds && existsSync(join(folder, "figures.sqlite")) ? report : undefined;
}

export const dropReport = (folder: string) => rmSync(fileIn(folder), { force: true });
