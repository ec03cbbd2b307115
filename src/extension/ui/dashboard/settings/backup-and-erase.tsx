import { useState } from "preact/hooks";
import type { Filled, Restored } from "../../../../core/engine/changes/restore";
import { refuseOversized } from "../../../../core/formats/stored-format";
import { plural } from "../../../../core/words/units";
import { leaveFile, takeFile } from "../../../storage/files";
import { ActionButton } from "../../shared/actions";
import { ConfirmButton, Switch } from "../../shared/controls";
import { linkTo } from "../../shared/links";
import { Notice } from "../../shared/notices";
import { send } from "../../shared/send";
import { describeStopsEnding } from "../../shared/stops";
import { database } from "../data/use-read";
import { download, FileButton } from "../parts/files";
import type { ViewProps } from "../parts/route";
import { Part } from "./part";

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
  merge: "joined accounts",
  ignoredSites: "ignored sites",
  providers: "more APIs",
  addresses: "your own server",
  alertsOff: "notification switches",
  readEveryMinutes: "the minutes between readings",
};

const list = (words: string[]) => new Intl.ListFormat("en-GB").format(words);

/** Also names what no backup holds, if it is missing here. */
function RestoreResult({ added, filled, report: { accounts, relay } }: Restored & Pick<ViewProps, "report">) {
  const counts = { key: added.keys, call: added.calls, balance: added.balances, "daily total": added.days };
  const news = Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : []));
  const hasTrackedKey = accounts.some(({ keys }) => keys.some(({ tracked }) => tracked));
  return (
    <Notice icon="ok">
      <div class="sections">
        <b>
          {news.length > 0 ? `Restored ${list(news)}.` : "Restored."}
          {news.length + filled.length === 0 && " The backup held nothing new."}
        </b>
        {filled.length > 0 && <p>Settings taken from it: {list(filled.map((name) => FILLED_WORDS[name]))}.</p>}
        {!hasTrackedKey && (
          <p>
            A backup holds no API keys. If you had added any,{" "}
            <a {...linkTo("settings", { section: "keys" })}>add them again</a>.
          </p>
        )}
        {!relay && (
          <p>
            If you use the quota-watch command,{" "}
            <a {...linkTo("settings", { section: "scripts" })}>connect your scripts again</a>.
          </p>
        )}
      </div>
    </Notice>
  );
}

export function BackupAndErase({ report }: ViewProps) {
  const { accounts } = report;
  const [chosen, setChosen] = useState<boolean>();
  const withSettings = chosen ?? accounts.length === 0;
  const [lastDone, setLastDone] = useState<Restored | "erased">();
  async function restore(file: File) {
    setLastDone(undefined);
    refuseOversized(file.size);
    const fileId = await leaveFile(await database(), file);
    setLastDone(await send({ type: "restore-file", fileId, settings: withSettings }));
  }
  async function erase() {
    await send({ type: "erase" });
    setLastDone("erased");
    setChosen(undefined);
  }
  return (
    <>
      <Part>
        <div class="row item">
          <p>Calls and credits by time, account, endpoint and caller, for a spreadsheet.</p>
          <ActionButton action={() => exportFile("csv")}>Export totals as CSV</ActionButton>
        </div>
      </Part>
      <Part>
        <div class="row item">
          <p>Accounts, settings, balances, calls and totals. It holds no keys.</p>
          <ActionButton action={() => exportFile("backup")}>Save a backup</ActionButton>
        </div>
      </Part>
      <Part>
        <div class="row item">
          <p>Adds a backup’s history to what is here. Nothing is removed, or counted twice.</p>
          <FileButton label="Restore a backup…" busyLabel="Restoring…" take={restore} />
        </div>
        <Switch on={withSettings} set={async (on) => setChosen(on)}>
          Also take its settings, such as ignored sites, notification switches and budgets
        </Switch>
        <div class="notices" role="status">
          {typeof lastDone === "object" && <RestoreResult {...lastDone} report={report} />}
        </div>
      </Part>
      <Part id="erase">
        <div class="row item">
          <p>Remove every account, call, API key and setting from this browser.</p>
          <ConfirmButton
            label="Erase everything…"
            confirm="Erase everything"
            question={`Erase all of Quota Watch’s data?${describeStopsEnding(accounts)}`}
            action={erase}
          />
          <span class="outcome" role="status">
            {lastDone === "erased" && accounts.length === 0 && "Everything was erased."}
          </span>
        </div>
      </Part>
    </>
  );
}
