import { useRef } from "preact/hooks";
import { MAX_BACKUP_BYTES } from "../../../core/records/format";
import { plural } from "../../../core/report/format";
import { leaveFile, takeFile } from "../../../storage/database";
import { ActionButton } from "../../shared/action-button";
import { send } from "../../shared/send";
import { useAction } from "../../shared/use-action";
import { database } from "../data/database";
import { download } from "../download";
import { Panel } from "../panel";

async function exportFile(format: "csv" | "backup"): Promise<void> {
  const { fileId } = await send({ type: "export-file", format });
  const file = await takeFile(await database(), fileId);
  if (!file) throw new Error("The file was lost on its way. Try again.");
  if (format === "csv") download(file, "totals", "csv");
  else download(file, "backup", "json");
}

async function restoreFile(file: File): Promise<string> {
  if (file.size > MAX_BACKUP_BYTES) {
    throw new Error(
      `That file is over ${MAX_BACKUP_BYTES / 1e6} MB, which is more than any backup. Nothing was changed.`,
    );
  }
  const { added } = await send({ type: "restore-file", fileId: await leaveFile(await database(), file) });
  if (Object.values(added).every((count) => count === 0)) return "Restored. It held nothing new.";
  const counts = [plural(added.accounts, "account"), plural(added.calls, "call"), plural(added.incidents, "incident")];
  return `Restored ${counts.join(", ")} and ${plural(added.days, "daily total")}.`;
}

export function ExportAndRestore() {
  const picker = useRef<HTMLInputElement>(null);
  const { run, busy, outcome } = useAction();
  return (
    <Panel title="Export and restore" id="data">
      <div class="row item">
        <p>Calls and credits by time, account, endpoint and site, for a spreadsheet.</p>
        <ActionButton action={() => exportFile("csv")}>Export totals as CSV</ActionButton>
      </div>
      <div class="row item">
        <p>Accounts, balances, incidents, calls and totals. It holds no keys.</p>
        <ActionButton action={() => exportFile("backup")}>Save a backup</ActionButton>
      </div>
      <div class="row item">
        <p>Merges a backup with what is here. Nothing is counted twice.</p>
        <button type="button" aria-disabled={busy} onClick={() => busy || picker.current?.click()}>
          {busy ? "Restoring…" : "Restore a backup…"}
        </button>
        <input
          ref={picker}
          type="file"
          accept=".json,application/json"
          hidden
          onChange={({ currentTarget }) => {
            const file = currentTarget.files?.[0];
            // Emptied, so that choosing the same file again is a change too.
            currentTarget.value = "";
            if (file) run(() => restoreFile(file));
          }}
        />
        {outcome}
      </div>
    </Panel>
  );
}
