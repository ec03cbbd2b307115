import type { BrowserName } from "../sandbox/browser/find-browser";
import { writeBackup } from "../src/core/formats/backup";
import { MAX_BACKUP_BYTES } from "../src/core/formats/stored-format";
import { restoreByFile } from "./dashboard-timers";
import type { Row } from "./rows";
import { backgroundProcess, fullBackup, onStage } from "./stage";

/** The full history as several computers would have recorded it, filled up to the limit with spaces. */
async function largestBackup(): Promise<string> {
  const text = await fullBackup();
  const { contents } = JSON.parse(text);
  const computers = Array.from({ length: Math.floor(MAX_BACKUP_BYTES / text.length) }, (_, index) => `c${index}`);
  const copied = (rows, idOf) =>
    computers.flatMap((source) => rows.map((row) => ({ ...row, source, id: idOf(row, source) })));
  contents.calls = copied(contents.calls, ({ id }, source) => id + source);
  contents.days = copied(contents.days, ({ id, source }, other) => id.replace(`|${source}|`, `|${other}|`));
  return (await writeBackup(contents, Date.now())).padEnd(MAX_BACKUP_BYTES);
}

export const benchBackupLimit = (name: BrowserName) =>
  onStage(async ({ withExtension }): Promise<Row[]> => {
    const [backup, session] = [await largestBackup(), await withExtension(name)];
    const { peakMemoryMb } = backgroundProcess(session);
    const startedAt = performance.now();
    await restoreByFile(session.extension, backup);
    const [seconds, peakMb] = [(performance.now() - startedAt) / 1000, peakMemoryMb()];
    const refusal = await restoreByFile(session.extension, `${backup} `).then(() => "", String);
    return [
      {
        measure: `Restore a backup of ${MAX_BACKUP_BYTES / 1e6} MB`,
        ours: `${seconds.toFixed(0)} s, peak ${peakMb.toFixed(0)} MB`,
        beside: `a byte more: ${refusal}`,
        target: "under 2 GB, and a refusal",
        met: peakMb < 2_000 && refusal.includes("at most"),
      },
    ];
  });
