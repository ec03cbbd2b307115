import { readBackup, refuseOversized } from "../../core/backup/backup-file";
import { exportBackup, exportTotalsCsv } from "../../core/backup/export";
import { restoreBackup } from "../../core/backup/restore";
import { UserError } from "../../core/user-error";
import { leaveFile, takeFile } from "../../storage/database";
import type { Books } from "../books";
import type { DatabaseStorage } from "../database-storage";
import type { Handlers } from "./handler";

/** Chrome caps a message at 64 MiB, and escaping can double a text. */
const MAX_MESSAGE_TEXT = 30_000_000;

const FORMATS = {
  csv: { write: exportTotalsCsv, type: "text/csv" },
  backup: { write: exportBackup, type: "application/json" },
};

function fitForMessage(text: string): string {
  if (text.length <= MAX_MESSAGE_TEXT) return text;
  throw new UserError(`A message carries at most ${MAX_MESSAGE_TEXT / 1e6} MB. Use the buttons in Settings instead.`);
}

export function fileHandlers(books: Books, storage: DatabaseStorage) {
  function restore(text: string) {
    const backup = readBackup(text);
    return books.change((ledger) => restoreBackup(ledger, backup));
  }
  return {
    export: async ({ format }) => ({ text: fitForMessage(await books.read(FORMATS[format].write)) }),
    async "export-file"({ format }) {
      const { write, type } = FORMATS[format];
      const file = new Blob([await books.read(write)], { type });
      return { fileId: await leaveFile(await storage.database(), file) };
    },
    restore: async ({ text }) => restore(fitForMessage(text)),
    async "restore-file"({ fileId }) {
      const file = await takeFile(await storage.database(), fileId);
      if (!file) throw new UserError("The file was lost on its way. Choose it again.");
      refuseOversized(file.size);
      return restore(await file.text());
    },
  } satisfies Partial<Handlers>;
}
