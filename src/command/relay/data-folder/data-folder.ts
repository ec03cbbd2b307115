import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { parseJson } from "../../../core/providers/fields";
import { SpanSchema } from "../../../core/records/scalars";
import { messageOf, UserError } from "../../../core/utilities/errors";
import { SettingsSchema } from "../control/control";
import { newSecret } from "../control/secrets";

export const OWNER_ONLY_FILE = 0o600;
export const OWNER_ONLY_FOLDER = 0o700;

const Token = v.pipe(v.string(), v.regex(/^[\w-]{12,}$/));

/** How far this machine has got with its team. */
const TeamStateSchema = v.object({
  /** A hash of the server's address; and the epoch of the team there, which is another after each loss. */
  server: v.string(),
  epoch: v.string(),
  /** The server's count of writes, as last seen. */
  writes: v.optional(v.number()),
  /** How far the server's clock is ahead of this one. */
  clockAheadMs: v.number(),
  /** The newest known value of each of the team's settings, and when it was set. */
  settings: v.record(v.string(), v.string()),
  setAt: v.optional(v.record(v.string(), v.number())),
  /** Names the file of the team's counts. */
  ledger: v.optional(v.pipe(v.string(), v.hexadecimal())),
  /** The last journal number that was shared, and the ids that the first and the last calls got in the stream. */
  sharedUpTo: v.number(),
  firstSharedId: v.optional(v.string()),
  lastSharedId: v.optional(v.string()),
  /** The last ids that were read from the streams of calls and polls. */
  readUpTo: v.string(),
  pollsUpTo: v.optional(v.string()),
  /** The times whose calls had left the server before this folder came for them. */
  missed: v.optional(v.array(SpanSchema)),
  /** Only release 0.3 wrote these: changes that the server had yet to hear of, and host names by the ids of folders. */
  unsharedSettings: v.optional(v.record(v.string(), v.string())),
  machines: v.optional(v.record(v.string(), v.object({ name: v.string() }))),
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
export type TeamState = Contents<"team.json"> & Required<Pick<Contents<"team.json">, "setAt" | "pollsUpTo">>;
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
