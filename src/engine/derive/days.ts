import type { Provider } from "../../providers/provider";
import { groupBy, highest, lowest } from "../basics/lists";
import { MINUTE_MS, minuteOf, QUARTER_MS, QUARTERS_PER_DAY, quarterOf } from "../basics/time";
import type { Context } from "../records/context";
import { addTo, emptyDay, isEmpty, keepQuarters } from "../records/day";
import { typedBalancesOf } from "../records/key";
import type { Row } from "../records/tables";
import { condense, packSummary, type Summary, summarize } from "./summary";

const MINUTES_PER_QUARTER = QUARTER_MS / MINUTE_MS;

/** The earliest day that has changed, by key. */
export type ChangedDays = Map<string, number>;

/**
 * Keeps the days in step with the calls. A stale quarter hour is summed up afresh, so it does not matter how or in what
 * order its calls came. The minutes of the latest quarters are remembered, so that a flood is not read again and again.
 */
export class Days {
  readonly #minutes = new Map<string, { quarter: number; summaries: Summary[][] }>();

  forget = () => this.#minutes.clear();

  async update(context: Context): Promise<ChangedDays> {
    const { store, providers, now } = context;
    const changed: ChangedDays = new Map();
    const dayOf = ({ quarter }: Row<"stale">) => Math.floor(quarter / QUARTERS_PER_DAY);
    for (const [day, ofDay] of groupBy(store.inMemory("stale"), dayOf)) {
      for (const [providerId, stale] of groupBy(ofDay, ({ provider }) => provider)) {
        const provider = providers.get(providerId);
        const keyIds = provider ? await this.#updateDay(context, provider, day, stale) : [];
        for (const keyId of keyIds) changed.set(keyId, Math.min(day, changed.get(keyId) ?? day));
      }
      for (const { id } of ofDay) store.delete("stale", id);
    }
    for (const [id, { quarter }] of this.#minutes) if (Math.abs(quarterOf(now) - quarter) > 1) this.#minutes.delete(id);
    return changed;
  }

  /** Gives the keys that it touched. */
  async #updateDay(context: Context, provider: Provider, day: number, stale: Row<"stale">[]): Promise<string[]> {
    const { store } = context;
    const summaries = await this.#summarize(context, provider, stale);
    const quarters = new Set(stale.map(({ quarter }) => quarter));
    const fresh = groupBy(summaries, (summary) => emptyDay(summary, day).id);
    const known = (await store.between("days", day, day + 1)).filter(
      (row) => row.provider === provider.id && !row.frozen,
    );
    const rows = new Map([...fresh].map(([id, [owner]]) => [id, emptyDay(owner, day)]));
    const staleKeyIds = new Set(stale.map(({ keyId }) => keyId));
    for (const row of known) {
      if (fresh.has(row.id) || staleKeyIds.has(row.keyId))
        rows.set(
          row.id,
          keepQuarters(row, (quarter) => !quarters.has(quarter)),
        );
    }
    for (const [id, rest] of rows) {
      const row = addTo(rest, fresh.get(id)?.map(packSummary) ?? []);
      if (isEmpty(row)) store.delete("days", id);
      else store.put("days", row);
    }
    return [...staleKeyIds, ...summaries.map(({ keyId }) => keyId)];
  }

  async #summarize({ store }: Context, provider: Provider, stale: Row<"stale">[]): Promise<Summary[]> {
    const quarters = [...groupBy(stale, ({ quarter }) => quarter)].map(([quarter, rows]) => {
      const id = `${provider.id}|${quarter}`;
      const known = this.#minutes.get(id);
      const all = Array.from({ length: MINUTES_PER_QUARTER }, (_, index) => quarter * MINUTES_PER_QUARTER + index);
      const minutes = known ? [...new Set(rows.flatMap((row) => row.minutes))] : all;
      return { id, quarter, minutes, summaries: known?.summaries ?? [] };
    });
    const wanted = quarters.flatMap(({ minutes }) => minutes);
    const [from, to] = [lowest(wanted, Number) * MINUTE_MS, (highest(wanted, Number) + 1) * MINUTE_MS];
    const byMinute = <Fact extends Row<"readings" | "calls">>(facts: Fact[]) =>
      groupBy(
        facts.filter((fact) => fact.provider === provider.id),
        ({ startedAt }) => minuteOf(startedAt),
      );
    const [calls, readings] = await Promise.all([
      store.between("calls", from - provider.rateWindowMs, to).then(byMinute),
      store.between("readings", from, to).then(byMinute),
    ]);
    const keys = store.inMemory("keys").filter((key) => key.provider === provider.id);
    const typedAt = typedBalancesOf(keys).map(({ at }) => at);

    return quarters.flatMap(({ id, quarter, minutes, summaries }) => {
      const cutAt = typedAt.filter((at) => quarterOf(at) === quarter);
      for (const minute of minutes) {
        const [own = [], read = []] = [calls.get(minute), readings.get(minute)];
        const before = (calls.get(minute - 1) ?? []).filter(
          ({ startedAt }) => startedAt > minute * MINUTE_MS - provider.rateWindowMs,
        );
        summaries[minute % MINUTES_PER_QUARTER] =
          own.length + read.length > 0 ? summarize(provider, minute, [...before, ...own], read, cutAt) : [];
      }
      this.#minutes.set(id, { quarter, summaries });
      const endsAt = (quarter + 1) * QUARTER_MS;
      // A lagging balance of the next quarter reaches back into this one.
      return condense(summaries.flat(), endsAt, [...cutAt, endsAt - provider.balanceLagMs]);
    });
  }
}
