import * as v from "valibot";
import { ROW_WIDTH } from "../totals/columns";
import { Amount, Text } from "./scalars";

// One loop instead of a schema for each number: a year of totals holds millions.
const Cells = v.custom<number[]>(
  (cells) =>
    Array.isArray(cells) &&
    cells.length % ROW_WIDTH === 0 &&
    cells.every((cell) => typeof cell === "number" && cell >= 0 && cell <= Number.MAX_SAFE_INTEGER),
);

/** One key's calls on one UTC day, as one book recorded them. A book is a profile's own record, or a relay's journal. */
export const DayTotalsSchema = v.object({
  id: Text,
  day: Amount,
  keyId: Text,
  /** Rises with each change, so a restore knows which of two copies is later. */
  revision: Amount,
  lines: v.array(v.object({ endpoint: Text, site: v.nullable(Text), cells: Cells })),
});

export type DayTotals = v.InferOutput<typeof DayTotalsSchema>;
