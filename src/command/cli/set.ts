import { idOf } from "../../core/providers/added";
import { UserError } from "../../core/utilities/errors";
import { capTarget } from "../../core/words/caps";
import type { Secrets, Settings } from "../relay/control/control";
import { usingFolder } from "../relay/data-folder/data-folder";
import { isInTeam, SavedSettings, saveSecrets, secretsIn, settingsIn } from "../relay/data-folder/saved-settings";
import { reach } from "../relay/finding/reach";
import { readAsked } from "./arguments/asked";
import type { Given } from "./arguments/options";
import { unknownEndingLines } from "./common/figures";
import { tableLines } from "./common/table";

function settingRows({ caps, prices = {}, plans, added, pace }: Settings): string[][] {
  const entries = added?.providers ?? [];
  const removedIds = entries.flatMap(({ addition, isWatched }) => (isWatched ? [] : idOf(addition)));
  // A preset is watched unless it was switched off, and a definition only if it was added.
  const unusual = entries.filter(({ addition, isWatched }) => (typeof addition === "string") !== isWatched);
  return [
    ...caps.map(({ provider, keyEnding, credits, per, zone }) => [
      "--cap",
      `${capTarget({ provider, keyEnding })}=${credits}/${per}${zone ? `, by the day in ${zone}` : ""}`,
      removedIds.includes(provider) ? "not in force, since that provider is not watched" : "",
    ]),
    ...Object.entries(prices).map(([provider, usd]) => ["--price", `${provider}=${usd}, in dollars for 1,000 credits`]),
    ...Object.entries(plans).map(([provider, plan]) => ["--plan", `${provider}=${plan}`]),
    ...unusual.map(({ addition, isWatched }) => ["--provider", `${idOf(addition)}${isWatched ? "" : "=none"}`]),
    ...(pace ? [["--pace", "on"]] : []),
  ];
}

/** Of a secret URL, only the host is shown. */
function secretRows(saved: Secrets, unsaved: Secrets): string[][] {
  return (["webhook", "team"] as const).flatMap((name) => {
    const kept = saved[name];
    const given = unsaved[name];
    const rows = kept ? [[`--${name}`, `at ${new URL(kept).hostname}`]] : [];
    if (given === undefined || given === (kept ?? null)) return rows;
    return [...rows, [`--${name}`, `${given ? `at ${new URL(given).hostname}` : "none"}, until the relay ends`]];
  });
}

async function testWebhook(url: string | null | undefined): Promise<void> {
  if (!url) throw new UserError("There is no webhook to test. Give one with --webhook.");
  const [{ postOnce }, { testPost }] = await Promise.all([
    import("../relay/server/webhook"),
    import("../relay/server/alert-posts"),
  ]);
  const { failure } = await postOnce(url, testPost());
  if (failure) throw new UserError(`The webhook did not take the test post (${failure}).`);
  console.log("The webhook took the test post.");
}

export async function set(given: Given): Promise<void> {
  const { shipped, values } = given;
  const asked = { ...readAsked(values, shipped), savesSecrets: true };
  const { dataFolder } = asked.options;
  asked.options.foundsTeam = true;
  const alone = () =>
    usingFolder(dataFolder, () => {
      new SavedSettings(dataFolder, shipped).apply(asked.changes);
      saveSecrets(dataFolder, asked.options);
      return { options: {}, warnings: [] };
    });
  const { options: unsaved, warnings } = await reach<{ options: Secrets; warnings: string[] }>(
    dataFolder,
    process.env,
    {
      // A team's settings are changed on its server, to which only a relay speaks.
      alone: isInTeam(asked.options) ? undefined : alone,
      startWith: asked.options,
      withRelay: (relay) => relay.ask("join", asked),
    },
  );
  warnings.push(...(await unknownEndingLines(given, asked.changes.caps)));
  for (const warning of warnings) console.error(`quota-watch: ${warning}`);
  const rows = [...settingRows(settingsIn(dataFolder)), ...secretRows(secretsIn(dataFolder), unsaved)];
  console.log(rows.length > 0 ? tableLines(rows).join("\n") : "Nothing is set. See quota-watch set --help.");
  if (values["test-webhook"]) await testWebhook({ ...secretsIn(dataFolder), ...unsaved }.webhook);
  else if (values.webhook && asked.options.webhook)
    console.error("quota-watch: To send it a test post: quota-watch set --test-webhook");
}
