import type { TeamState } from "../data-folder/data-folder";
import { PREFIX } from "./connection";
import type { Dated } from "./dated";
import { ServerFault } from "./faults";
import type { Ledger } from "./ledger";
import type { Link } from "./link";

/** Raise it when machines of two releases would misread each other's keys. */
const FORMAT = 2;
const FORMAT_KEY = `${PREFIX}format`;
const EPOCH_KEY = `${PREFIX}epoch`;
const SETTINGS_KEY = `${PREFIX}settings`;
const COUNT_PREFIX = `${PREFIX}count:`;
const MILLIONTHS = 1e6;

/** Release 0.3 dated no setting. A folder's copy, which has the date 0, yields to the server's, and that to an unshared change. */
const SET_AT = { onServer: 1, unshared: 2 };

const datedAt = (at: number, fields: Record<string, string>): Dated =>
  Object.fromEntries(Object.entries(fields).map(([name, text]) => [name, { at, text }]));

/** All that was spent under release 0.3 is one part of a count. The highest figure for it stands. */
export function takeCountOf03(ledger: Ledger, name: string, value: number): void {
  if (value > ledger.partOf(name, "0.3")) ledger.takeParts(name, { "0.3": { stamp: value, value } });
}

export const unsharedSettingsOf03 = ({ unsharedSettings = {} }: Partial<TeamState>) =>
  datedAt(SET_AT.unshared, unsharedSettings);

export async function formatOf({ ask }: Link): Promise<"current" | "of 0.3" | "none"> {
  const format = await ask(async (client) => {
    const stored = Number(await client.get(FORMAT_KEY));
    if (stored > FORMAT) throw new ServerFault("is used by a newer release of quota-watch. Update this machine");
    return stored;
  });
  if (format === FORMAT) return "current";
  return format > 0 ? "of 0.3" : "none";
}

/** A relay of 0.3 reads that key as a string in each exchange. When that fails, it connects again and looks at the format. */
const shutOut = ({ ask }: Link) => ask((client) => client.multi().del(EPOCH_KEY).hSet(EPOCH_KEY, "closed", 1).exec());

/** Stops the relays of 0.3, takes their counts into the ledger, and gives their settings and notes. Their calls stay as they are. */
export async function takeOverFrom03(link: Link, ledger: Ledger): Promise<{ settings: Dated; notes: Dated }> {
  await shutOut(link);
  let cursor = "0";
  do {
    const found = await link.ask((client) => client.scan(cursor, { MATCH: `${COUNT_PREFIX}*`, COUNT: 1_000 }));
    const sums = await link.ask((client) => Promise.all(found.keys.map((key) => client.hGet(key, "sum"))));
    for (const [index, key] of found.keys.entries()) {
      takeCountOf03(ledger, key.slice(COUNT_PREFIX.length), Number(sums[index]) / MILLIONTHS);
    }
    cursor = found.cursor;
  } while (cursor !== "0");
  const [settings, notes] = await link.ask((client) =>
    Promise.all([client.hGetAll(SETTINGS_KEY), client.hGetAll(`${PREFIX}notes`)]),
  );
  return { settings: datedAt(SET_AT.onServer, settings), notes: datedAt(SET_AT.onServer, notes) };
}

/** For a server that now has all of the team in this format. The other keys of 0.3 expire by themselves. */
export async function markFormat(link: Link): Promise<void> {
  await shutOut(link);
  const lasting = [SETTINGS_KEY, `${PREFIX}writes`, `${PREFIX}live-machines`];
  await link.ask((client) => client.multi().set(FORMAT_KEY, FORMAT).del(lasting).exec());
}
