import { UserError } from "../utilities/errors";

/** Of the database. Raising it needs a migration, and new fixtures beside the old. */
export const FORMAT_VERSION = 2;

/** It rises with any new field, which an older release would drop, and then take the backup for damaged. */
export const BACKUP_VERSION = 3;

/** Three times a full history. Restoring takes about ten times its size in memory. */
export const MAX_BACKUP_BYTES = 150_000_000;

export function refuseOversized(bytes: number): void {
  if (bytes > MAX_BACKUP_BYTES) {
    throw new UserError(`A backup can be at most ${MAX_BACKUP_BYTES / 1e6} MB. Nothing was changed.`);
  }
}
