import { toIso } from "../utilities/time";

// What earlier releases wrote in the tally's file.

/** Release 0.2 named a day by its local date. */
export const totalFromRelease02 = (total: string) =>
  total.replace(/^\d{4}-\d\d-\d\d(?= )/, (date) => toIso(new Date(`${date}T00:00`).getTime()));

/** Up to release 0.3 a job had only its totals' names: its provider's day and month, its key's day, and its capped runs'. */
export function callerFromRelease03(totals: string[]) {
  const [ofProvider = [], , ofKey = [], ...ofRuns] = totals.map((total) => total.split(" "));
  return {
    provider: ofProvider[1] ?? "",
    keyId: ofKey.slice(1).join(" "),
    keyEnding: "",
    scripts: [] as string[],
    cappedRunIds: ofRuns.map(([id = ""]) => id),
  };
}
