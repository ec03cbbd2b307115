import { isFailure, isThrottle } from "../call/outcome";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import type { DayTotals } from "../records/totals";
import { quarterOf, utcDayOf } from "../time";
import { COLUMN, dayPrefix, ROW_WIDTH, roundCredits } from "../totals/columns";
import type { Store } from "./store";

/** Enough for the longest period and for the forecast. The rest of history stays on disk. */
export const DAYS_IN_MEMORY = 36;

const idOf = (call: Call) => `${dayPrefix(utcDayOf(call.startedAt))}|${call.keyId}|${call.book}`;

function countsOf(call: Call): [column: number, amount: number][] {
  return [
    [COLUMN.calls, 1],
    [COLUMN.failures, Number(isFailure(call))],
    [COLUMN.throttles, Number(isThrottle(call.refusal?.cause))],
    [COLUMN.unpriced, Number(call.costBasis === "unpriced")],
    [call.costBasis === "reported" ? COLUMN.reported : COLUMN.estimated, call.credits],
  ];
}

function rowOf(cells: number[], quarter: number): number {
  for (let row = cells.length - ROW_WIDTH; row >= 0; row -= ROW_WIDTH) {
    if (cells[row + COLUMN.quarter] === quarter) return row;
  }
  const row = cells.push(...Array<number>(ROW_WIDTH).fill(0)) - ROW_WIDTH;
  cells[row + COLUMN.quarter] = quarter;
  return row;
}

/** Running totals. A call that changes is put in as it is and taken out as it was, so it always counts once. */
export class Totals {
  readonly #store: Store;
  #byKeyId = new Map<string, Map<string, DayTotals>>();
  #firstDay = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  async load(now: number): Promise<DayTotals[]> {
    this.#firstDay = utcDayOf(now) - DAYS_IN_MEMORY;
    const days = await this.#store.query("totals", { from: dayPrefix(this.#firstDay) });
    this.#byKeyId = new Map();
    for (const day of days) this.#daysOf(day.keyId).set(day.id, day);
    return days;
  }

  recent = (account: Account) => account.keys.flatMap(({ id }) => [...(this.#byKeyId.get(id)?.values() ?? [])]);

  /** Call before `replace` or `remove`, which cannot wait for a day that is not in memory. */
  async prepare(call: Call): Promise<void> {
    if (utcDayOf(call.startedAt) >= this.#firstDay || this.#byKeyId.get(call.keyId)?.has(idOf(call))) return;
    const stored = await this.#store.get("totals", idOf(call));
    if (stored) this.#daysOf(call.keyId).set(stored.id, stored);
  }

  /** Adds first, so that a day's record is never emptied on the way and its revision only rises. */
  replace(before: Call | undefined, call: Call, peak: number): void {
    this.#apply(call, 1, peak);
    if (before) this.remove(before);
  }

  remove = (call: Call) => this.#apply(call, -1, 0);

  #daysOf(keyId: string) {
    const days = this.#byKeyId.get(keyId) ?? new Map<string, DayTotals>();
    this.#byKeyId.set(keyId, days);
    return days;
  }

  #apply(call: Call, sign: 1 | -1, peak: number): void {
    const { keyId, endpoint, site, startedAt } = call;
    const days = this.#daysOf(keyId);
    const id = idOf(call);
    const day = days.get(id) ?? { id, day: utcDayOf(startedAt), keyId, revision: 0, lines: [] };
    const known = day.lines.find((line) => line.endpoint === endpoint && line.site === site);
    const line = known ?? { endpoint, site, cells: [] };
    if (!known) day.lines.push(line);

    const { cells } = line;
    const row = rowOf(cells, quarterOf(startedAt));
    for (const [column, amount] of countsOf(call)) {
      cells[row + column] = Math.max(0, roundCredits((cells[row + column] ?? 0) + sign * amount));
    }
    cells[row + COLUMN.peak] = Math.max(cells[row + COLUMN.peak] ?? 0, peak);
    day.revision++;

    if (cells[row + COLUMN.calls] === 0) cells.splice(row, ROW_WIDTH);
    if (cells.length === 0) day.lines.splice(day.lines.indexOf(line), 1);
    if (day.lines.length > 0) {
      days.set(id, day);
      this.#store.put("totals", day);
    } else {
      days.delete(id);
      if (days.size === 0) this.#byKeyId.delete(keyId);
      this.#store.delete("totals", id);
    }
  }
}
