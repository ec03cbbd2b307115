import * as v from "valibot";
import { factsOfFormat1 } from "../earlier-releases/format-1/facts";
import { Format1Schema, format1Checksum } from "../earlier-releases/format-1/records";
import { parseJson } from "../providers/fields";
import type { Provider } from "../providers/provider";
import { type Facts, FactsSchema } from "../records/tables";
import { UserError } from "../utilities/errors";
import { BACKUP_VERSION, refuseOversized } from "./stored-format";

const FORMAT_NAME = "quota-watch-backup";

const EnvelopeSchema = v.looseObject({ format: v.literal(FORMAT_NAME), version: v.unknown() });

/**
 * Notices accidental damage. It covers the values as the schema orders them, not the file's text, so that an editor may
 * re-indent a backup, reorder its properties or compose its accents another way.
 */
async function checksumOf(json: string): Promise<string> {
  // biome-ignore lint/style/noRestrictedGlobals: every host has Web Crypto, and a digest is no input or output.
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(json.normalize()));
  return btoa(String.fromCharCode(...new Uint8Array(digest)));
}

export async function writeBackup(facts: Facts, now: number): Promise<string> {
  // The schema also leaves out what no backup may hold.
  const contents = JSON.stringify(v.parse(FactsSchema, facts));
  const head = {
    format: FORMAT_NAME,
    version: BACKUP_VERSION,
    createdAt: new Date(now),
    checksum: await checksumOf(contents),
  };
  return `${JSON.stringify(head).slice(0, -1)},"contents":${contents}}`;
}

const damaged = (cause: string) => new UserError(`The backup is damaged: ${cause}. Nothing was changed.`);

function parseContents<Output>(schema: v.GenericSchema<unknown, Output>, contents: unknown): Output {
  const { success, output, issues } = v.safeParse(schema, contents, { abortEarly: true });
  if (success) return output;
  throw damaged(`${v.getDotPath(issues[0])?.slice(0, 80) ?? "its contents"} is missing or wrong`);
}

export async function readBackup(text: string, providers: readonly Provider[]): Promise<Facts> {
  refuseOversized(text.length);
  // Trimming also removes a byte order mark.
  const json = parseJson(text.trim());
  if (json === undefined && text.slice(0, 200).includes(FORMAT_NAME)) throw damaged("it is cut off, or no longer JSON");
  if (!v.is(EnvelopeSchema, json)) throw new UserError("That is not a Quota Watch backup. Nothing was changed.");
  const { version, contents, checksum } = json;
  if (typeof version === "number" && version > BACKUP_VERSION) {
    throw new UserError("That backup is from a newer Quota Watch. Update the extension, then restore it.");
  }
  if (version !== BACKUP_VERSION && version !== 2 && version !== 1) throw damaged("its version is unreadable");

  const facts =
    version === 1
      ? factsOfFormat1(parseContents(Format1Schema, contents), providers)
      : parseContents(FactsSchema, contents);
  const expected = version === 1 ? format1Checksum(contents) : await checksumOf(JSON.stringify(facts));
  if (expected !== checksum) throw damaged("its contents do not match their checksum");
  const keyIds = new Set(facts.keys.map(({ id }) => id));
  if (![facts.days, facts.calls, facts.readings].every((rows) => rows.every(({ keyId }) => keyIds.has(keyId)))) {
    throw damaged("it has records of no account");
  }
  return facts;
}
