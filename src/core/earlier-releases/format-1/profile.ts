import * as v from "valibot";
import { CAUSES, type Provider } from "../../providers/provider";
import type { Note } from "../../records/key";
import type { Profile } from "../../records/profile";
import type { Facts, Row } from "../../records/tables";
import { DAY_MS } from "../../utilities/time";
import { factsOfFormat1 } from "./facts";
import { type Old, RECORDS } from "./records";

export type Format1Table = keyof typeof RECORDS;

/** The engine's events for what a profile holds besides its facts. */
type Event =
  | { type: "update-settings"; changes: { paused: boolean } }
  | { type: "update-host"; changes: Partial<Profile["host"]> }
  | { type: "told"; notes: Note[] }
  | { type: "tracking"; keyId: string; tracking: Omit<Row<"tracking">, "id"> };

export interface Migration {
  engine: { restore(facts: Facts): Promise<unknown>; apply(event: Event): Promise<void>; save(): Promise<void> };
  providers: readonly Provider[];
  now: number;
  /** Gives a tracked key or the pairing code in the form in which it is stored. */
  seal(key: string): Promise<string>;
}

/** What had been told then is not told again. */
const notesOf = ({ id, alerted }: Old<"accounts">, now: number): Note[] =>
  Object.entries(alerted).map(([topic, when]) => ({
    accountId: id,
    topic,
    told: CAUSES.some((cause) => cause === topic) ? { at: when, upTo: now } : { at: now, occasion: when },
  }));

/**
 * Takes a profile's format 1 tables into the engine. Nothing counts twice if it is done again, so the caller empties those
 * tables only once this has resolved, and a migration that is cut short simply runs again.
 */
export async function migrateProfile(
  tables: Record<Format1Table, unknown[]>,
  { engine, providers, now, seal }: Migration,
) {
  const aside: Facts["aside"] = [];
  function rowsOf<Table extends Format1Table>(table: Table): Old<Table>[] {
    return tables[table].flatMap((row, index) => {
      const { success, output } = v.safeParse(RECORDS[table], row);
      // A whole key has no place among records that go into backups.
      if (!success && table !== "secrets") {
        aside.push({
          id: `format 1|${table}|${index}`,
          table: `format 1 ${table}`,
          json: JSON.stringify(row),
          at: now,
        });
      }
      return success ? [output as Old<Table>] : [];
    });
  }
  const [profile] = rowsOf("profile");
  const { horizon = 0, gaps = [], journalCursors = {}, tappedOrigins = [], relayOrigin } = profile ?? {};
  const totals = rowsOf("totals");
  const accounts = rowsOf("accounts");
  const known = new Set(accounts.flatMap(({ keys }) => keys.map(({ id }) => id)));
  // Totals outlive a damaged account.
  for (const { keyId: id, day } of totals) {
    if (known.has(id)) continue;
    known.add(id);
    accounts.push({
      id,
      provider: id.split(":")[0] ?? "",
      keys: [{ id, hint: "", book: "", worked: true }],
      firstSeenAt: day * DAY_MS,
      alerted: {},
    });
  }
  const history = {
    calls: rowsOf("calls"),
    readings: rowsOf("readings"),
    balances: rowsOf("balances"),
    incidents: rowsOf("incidents"),
  };
  const facts = factsOfFormat1({ horizon, gaps, journalCursors, accounts, totals, ...history }, providers);
  await engine.restore({ ...facts, settings: profile?.settings ?? facts.settings, aside });

  const secrets = new Map(rowsOf("secrets").map(({ id, value }) => [id, value]));
  const relay = relayOrigin ? { origin: relayOrigin, code: await seal(secrets.get("relay") ?? "") } : undefined;
  const events: Event[] = [
    { type: "update-settings", changes: { paused: profile?.settings.paused ?? false } },
    { type: "update-host", changes: { tappedOrigins, relay } },
    { type: "told", notes: accounts.flatMap((account) => notesOf(account, now)) },
  ];
  for (const { id: keyId, tracking } of accounts.flatMap(({ keys }) => keys)) {
    const key = secrets.get(keyId);
    if (!tracking) continue;
    const { active, ...state } = tracking;
    events.push({
      type: "tracking",
      keyId,
      tracking: { ...state, secret: active && key ? await seal(key) : undefined },
    });
  }
  for (const event of events) await engine.apply(event);
  await engine.save();
}
