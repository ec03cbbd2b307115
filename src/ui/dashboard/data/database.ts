import type { Report } from "../../../core/report/report";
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

/** Changes when the stored history has. The report itself changes with the clock alone. */
export const revisionOf = ({ accounts }: Report) =>
  accounts
    .map((account) => {
      const { id, keys, firstSeenAt, lastCallAt, calls, unpricedCalls, spent, remaining, incidents } = account;
      const newest = incidents[0];
      const balance = remaining && [remaining.credits, remaining.atMost ?? remaining.asOf];
      // By name, since Chrome's storage reorders an object's keys.
      const credits = [spent.reported, spent.estimated, spent.elsewhere];
      const facts = [id, keys.length, firstSeenAt, lastCallAt, calls, unpricedCalls, credits, balance];
      return JSON.stringify([facts, incidents.length, newest?.cause, newest?.count]);
    })
    .sort()
    .join();
