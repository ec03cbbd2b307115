import * as v from "valibot";
import { parseJson } from "../../providers/fields";
import { keyIdsOf } from "../balance/entries";
import { FORMAT_VERSION, MAX_BACKUP_BYTES } from "../records/format";
import { SpanSchema } from "../records/profile";
import { Amount, Instant } from "../records/scalars";
import { SCHEMAS } from "../records/tables";
import { UserError } from "../user-error";
import { checksumOf } from "./checksum";

const FORMAT_NAME = "quota-watch-backup";

const ContentsSchema = v.object({
  horizon: Instant,
  gaps: v.array(SpanSchema),
  journalCursors: v.record(v.string(), Amount),
  accounts: v.array(SCHEMAS.accounts),
  balances: v.array(SCHEMAS.balances),
  readings: v.array(SCHEMAS.readings),
  incidents: v.array(SCHEMAS.incidents),
  totals: v.array(SCHEMAS.totals),
  calls: v.array(SCHEMAS.calls),
});
export type Backup = v.InferOutput<typeof ContentsSchema>;

const EnvelopeSchema = v.looseObject({ format: v.literal(FORMAT_NAME), version: v.unknown() });

export function writeBackup(contents: Backup, now: number): string {
  const head = { format: FORMAT_NAME, version: FORMAT_VERSION, createdAt: new Date(now) };
  return JSON.stringify({ ...head, checksum: checksumOf(contents), contents });
}

export function refuseOversized(bytes: number): void {
  if (bytes > MAX_BACKUP_BYTES) throw new UserError(`A backup can be at most ${MAX_BACKUP_BYTES / 1e6} MB.`);
}

const damaged = (cause: string) => new UserError(`The backup is damaged: ${cause}. Nothing was changed.`);

export function readBackup(text: string): Backup {
  refuseOversized(text.length);
  // Trimming also removes a byte order mark.
  const json = parseJson(text.trim());
  if (json === undefined && text.slice(0, 200).includes(FORMAT_NAME)) throw damaged("it is cut off, or no longer JSON");
  if (!v.is(EnvelopeSchema, json)) throw new UserError("That is not a Quota Watch backup. Nothing was changed.");
  if (typeof json.version === "number" && json.version > FORMAT_VERSION) {
    throw new UserError("That backup is from a newer Quota Watch. Update the extension, then restore it.");
  }
  if (json.version !== FORMAT_VERSION) throw damaged("its version is unreadable");

  const { success, output, issues } = v.safeParse(ContentsSchema, json.contents, { abortEarly: true });
  if (!success) throw damaged(`${v.getDotPath(issues[0])?.slice(0, 80) ?? "its contents"} is missing or wrong`);
  if (checksumOf(json.contents) !== json.checksum) throw damaged("its contents do not match their checksum");

  const keyIds = new Set(keyIdsOf(output.accounts));
  const isOwned = ({ keyId }: { keyId: string }) => keyIds.has(keyId);
  const { totals, calls, incidents, readings } = output;
  if (![totals, calls, incidents, readings].every((rows) => rows.every(isOwned))) {
    throw damaged("it has records of no account");
  }
  return output;
}
