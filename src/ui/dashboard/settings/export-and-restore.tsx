import { useState } from "preact/hooks";
import type { Filled } from "../../../engine/changes/restore";
import type { Report } from "../../../formats/report";
import { refuseOversized } from "../../../formats/stored-format";
import { leaveFile, takeFile } from "../../../storage/files";
import { plural } from "../../../utilities/words";
import { ActionButton } from "../../shared/actions";
import { Switch } from "../../shared/controls";
import { send } from "../../shared/send";
import { database } from "../data/use-read";
import { download, FileButton } from "../parts/files";
import { Panel } from "../parts/panel";

async function exportFile(format: "csv" | "backup"): Promise<void> {
  const { fileId } = await send({ type: "export-file", format });
  const file = await takeFile(await database(), fileId);
  if (!file) throw new Error("The file was lost on its way. Try again.");
  if (format === "csv") download(file, "totals", "csv");
  else download(file, "backup", "json");
}

const FILLED_WORDS: Record<Filled, string> = {
  name: "a name",
  plan: "a plan",
  usdPer1000: "a price",
  dailyBudget: "a daily budget",
  lowBalanceCredits: "a low-balance level",
  stopAtBudget: "a stop at the budget",
  resumedUntil: "a lifted stop",
  hidden: "a hidden account",
  muted: "a muted account",
  snoozedUntil: "a snooze",
  keepNextKey: "a key to keep",
  merge: "a merge",
  ignoredSites: "ignored sites",
  providers: "other APIs",
  addresses: "own addresses",
  alertsOff: "alert switches",
  readEveryMinutes: "the minutes between readings",
};

const list = (words: string[]) => new Intl.ListFormat("en-GB").format(words);

/** Names only what is missing here. */
function describeStillToSetUp({ accounts, relay }: Report): string {
  const hasTrackedKey = accounts.some(({ keys }) => keys.some(({ tracked }) => tracked));
  return [
    !hasTrackedKey && "A backup holds no API keys: if you tracked any, track them again under Tracked keys.",
    !relay && "It restores no pairing: if you use the relay, pair it again under Scripts.",
  ]
    .filter(Boolean)
    .join(" ");
}

async function restoreFile(file: File, settings: boolean): Promise<string> {
  refuseOversized(file.size);
  const { added, filled } = await send({
    type: "restore-file",
    fileId: await leaveFile(await database(), file),
    settings,
  });
  const counts = Object.entries({
    key: added.keys,
    call: added.calls,
    balance: added.balances,
    "daily total": added.days,
  });
  const news = counts.flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : []));
  if (news.length + filled.length === 0) return "Restored. It held nothing new.";
  return [
    news.length > 0 ? `Restored ${list(news)}.` : "Restored.",
    filled.length > 0 && `It filled in what was unset here: ${list(filled.map((name) => FILLED_WORDS[name]))}.`,
    describeStillToSetUp(await send({ type: "report" })),
  ]
    .filter(Boolean)
    .join(" ");
}

export function ExportAndRestore({ hasAccounts, onRestored }: { hasAccounts: boolean; onRestored: () => void }) {
  const [chosen, setChosen] = useState<boolean>();
  const withSettings = chosen ?? !hasAccounts;
  async function restore(file: File) {
    const words = await restoreFile(file, withSettings);
    onRestored();
    return words;
  }
  return (
    <Panel title="Export and restore" id="data">
      <div class="row item">
        <p>Calls and credits by time, account, endpoint and caller, for a spreadsheet.</p>
        <ActionButton action={() => exportFile("csv")}>Export totals as CSV</ActionButton>
      </div>
      <div class="row item">
        <p>Accounts, settings, balances, calls and totals. It holds no keys.</p>
        <ActionButton action={() => exportFile("backup")}>Save a backup</ActionButton>
      </div>
      <div class="row item">
        <p>Adds a backup’s history to what is here. Nothing is removed, or counted twice.</p>
        <FileButton label="Restore a backup…" busyLabel="Restoring…" take={restore} />
      </div>
      <Switch on={withSettings} set={async (on) => setChosen(on)}>
        Also take its settings, such as ignored sites, alert switches and budgets
      </Switch>
    </Panel>
  );
}
