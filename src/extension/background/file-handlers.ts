import type { Engine } from "../../core/engine/engine";
import { readBackup, writeBackup } from "../../core/formats/backup";
import { totalsCsv } from "../../core/formats/csv";
import { refuseOversized } from "../../core/formats/stored-format";
import type { Provider } from "../../core/providers/provider";
import { UserError } from "../../core/utilities/errors";
import type { Database } from "../storage/database";
import { leaveFile, takeFile, textOf } from "../storage/files";
import type { EngineQueue } from "./engine-queue";
import type { Handlers } from "./messages";

/** Chrome caps a message at 64 MiB, and escaping can double a text. */
const MAX_MESSAGE_TEXT = 30_000_000;

const FORMATS = {
  csv: {
    write: async (engine: Engine) => totalsCsv((await engine.report()).figures.accounts, await engine.history()),
    type: "text/csv",
  },
  backup: {
    async write(engine: Engine) {
      const text = await writeBackup(await engine.facts(), Date.now());
      // One that could not be restored must not pass for a backup.
      refuseOversized(text.length);
      return text;
    },
    type: "application/json",
  },
};

function fitForMessage(text: string): string {
  if (text.length <= MAX_MESSAGE_TEXT) return text;
  throw new UserError(`A message carries at most ${MAX_MESSAGE_TEXT / 1e6} MB. Use the buttons in Settings instead.`);
}

export function fileHandlers(
  queue: EngineQueue,
  builtIn: readonly Provider[],
  catchUp: () => Promise<void>,
  onRestored: () => Promise<void>,
  database: () => Promise<Database>,
) {
  async function write(format: keyof typeof FORMATS) {
    // Or a backup could hold a page's record of a call that the relay's is about to replace. No failure may prevent one.
    await catchUp()
      .then(() => queue.change((engine) => engine.apply({ type: "tidy" })))
      .catch(() => {});
    return queue.read(FORMATS[format].write);
  }
  async function restore(text: string, withSettings: boolean | undefined) {
    const backup = await readBackup(text, builtIn);
    const restored = await queue.change((engine) => engine.restore(backup, withSettings));
    await onRestored();
    return restored;
  }
  return {
    export: async ({ format }) => ({ text: fitForMessage(await write(format)) }),
    async "export-file"({ format }) {
      const file = new Blob([await write(format)], { type: FORMATS[format].type });
      return { fileId: await leaveFile(await database(), file) };
    },
    restore: async ({ text, settings }) => restore(fitForMessage(text), settings),
    async "restore-file"({ fileId, settings }) {
      const file = await takeFile(await database(), fileId);
      if (!file) throw new UserError("The file was lost on its way. Choose it again.");
      refuseOversized(file.size);
      return restore(await textOf(file), settings);
    },
  } satisfies Partial<Handlers>;
}
