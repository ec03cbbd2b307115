import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { parseJson } from "../../providers/fields";
import { messageOf, UserError } from "../../utilities/errors";
import { SettingsSchema } from "../control/control";
import { newSecret } from "../control/secrets";

export const OWNER_ONLY_FILE = 0o600;
export const OWNER_ONLY_FOLDER = 0o700;

const Token = v.pipe(v.string(), v.regex(/^[\w-]{12,}$/));

/** How far this machine has got with its team. */
const TeamStateSchema = v.object({
  /** A hash of the server's address; and the mark that the server was given, which it loses when it is emptied. */
  server: v.string(),
  epoch: v.string(),
  /** The server's count of writes, as last seen. */
  writes: v.optional(v.number()),
  /** How far the server's clock is ahead of this one. */
  clockAheadMs: v.number(),
  /** The team's settings as last seen, and this machine's changes that it has yet to hear of. */
  settings: v.record(v.string(), v.string()),
  unsharedSettings: v.record(v.string(), v.string()),
  /** The last journal number that was shared, and the last stream id that was read. */
  sharedUpTo: v.number(),
  readUpTo: v.string(),
  /** By machine: its host name, and the last of its journal numbers that was taken in. */
  machines: v.record(v.string(), v.object({ name: v.string(), upTo: v.number() })),
});

/** The folder's small files, each with what to do if it is damaged. */
const FILES = {
  "relay.json": {
    schema: v.object({ format: v.literal(1), journalId: Token, code: Token, salt: Token }),
    remedy: "Delete it and pair again; the journal is kept.",
  },
  "settings.json": {
    schema: SettingsSchema,
    remedy: "Delete it, and give the settings to quota-watch set again.",
  },
  "secrets.json": {
    schema: v.object({ webhook: v.optional(v.string()), team: v.optional(v.string()) }),
    remedy: "Delete it, and give --webhook and --team to quota-watch set again.",
  },
  "team.json": {
    schema: TeamStateSchema,
    remedy: "Delete it. The team's settings and calls are then fetched again.",
  },
  /** Of the latest relay. It counts only while that holds the lock. */
  "running.json": {
    schema: v.object({ port: v.number(), pid: v.number(), token: Token, version: v.optional(v.string()) }),
    remedy: "End the relay's process, and start it again.",
  },
};

type FileName = keyof typeof FILES;
type Contents<Name extends FileName> = v.InferOutput<(typeof FILES)[Name]["schema"]>;
export type TeamState = Contents<"team.json">;
export type Identity = Contents<"relay.json">;

/** Undefined if there is no such file. */
export function readFile<Name extends FileName>(folder: string, name: Name): Contents<Name> | undefined {
  const file = join(folder, name);
  if (!existsSync(file)) return undefined;
  // Trimming also removes a byte order mark.
  const contents = parseJson(readFileSync(file, "utf8").trim());
  if (v.is(FILES[name].schema, contents)) return contents as Contents<Name>;
  throw new UserError(`${file} is damaged, or from a newer version. ${FILES[name].remedy}`);
}

export function replaceFile(file: string, text: string): void {
  writeFileSync(`${file}.new`, text, { mode: OWNER_ONLY_FILE, flush: true });
  renameSync(`${file}.new`, file);
}

export function writeFile<Name extends FileName>(folder: string, name: Name, contents: Contents<Name>): Contents<Name> {
  replaceFile(join(folder, name), JSON.stringify(contents));
  return contents;
}

/** It is made at first use, so the folder must be locked. */
export const identityOf = (folder: string) =>
  readFile(folder, "relay.json") ??
  writeFile(folder, "relay.json", { format: 1, journalId: newSecret(9), code: newSecret(), salt: newSecret() });

/** Puts a failure of the file system into words. */
export async function usingFolder<Result>(folder: string, task: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await task();
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new UserError(
      `Cannot use the data folder ${folder} (${messageOf(error)}). Mend that, or choose another with --data.`,
    );
  }
}
