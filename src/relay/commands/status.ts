import { statusTable } from "../status";
import { readReport } from "./figures";
import type { Given } from "./options";

export async function status(given: Given): Promise<void> {
  const report = await readReport(given);
  console.log(given.values.json ? JSON.stringify(report, null, 2) : statusTable(report));
}
