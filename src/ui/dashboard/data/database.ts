import type { Report } from "../../../protocol/report";
import { type Database, openDatabase } from "../../../storage/database";

let opening: Promise<Database> | undefined;

function forget() {
  opening = undefined;
}

export function database(): Promise<Database> {
  opening ??= openDatabase(forget);
  opening.catch(forget);
  return opening;
}

export const whenIdle = () => new Promise((resolve) => requestIdleCallback(resolve, { timeout: 200 }));

/** Changes when the stored history has. The report itself changes with the clock too. */
export const revisionOf = ({ history }: Pick<Report, "history">) => `${history.source} ${history.revision}`;
