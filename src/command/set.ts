import { idOf } from "../providers/added";
import type { Secrets, Settings } from "../relay/control/control";
import { usingFolder } from "../relay/data-folder/data-folder";
import { SavedSettings, saveSecrets, secretsIn, settingsIn } from "../relay/data-folder/saved-settings";
import { reach } from "../relay/finding/reach";
import { type Given, readAsked } from "./arguments/options";
import { tableLines } from "./table";

function settingRows({ caps, plans, added, pace }: Settings): string[][] {
  const entries = added?.providers ?? [];
  const removedIds = entries.flatMap(({ addition, isWatched }) => (isWatched ? [] : idOf(addition)));
  // A preset is watched unless it was switched off, and a definition only if it was added.
  const unusual = entries.filter(({ addition, isWatched }) => (typeof addition === "string") !== isWatched);
  return [
    ...caps.map(({ provider, credits, per, zone }) => [
      "--cap",
      `${provider}=${credits}/${per}${zone ? `, by the day in ${zone}` : ""}`,
      removedIds.includes(provider) ? "not in force, since that provider is not watched" : "",
    ]),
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

export async function set({ shipped, values }: Given): Promise<void> {
  const asked = { ...readAsked(values, shipped), savesSecrets: true };
  const { dataFolder, team } = asked.options;
  const isInTeam = Boolean(team === undefined ? secretsIn(dataFolder).team : team);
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
      alone: isInTeam ? undefined : alone,
      startWith: asked.options,
      withRelay: (relay) => relay.ask("join", asked),
    },
  );
  for (const warning of warnings) console.error(`quota-watch: ${warning}`);
  const rows = [...settingRows(settingsIn(dataFolder)), ...secretRows(secretsIn(dataFolder), unsaved)];
  console.log(rows.length > 0 ? tableLines(rows).join("\n") : "Nothing is set. See quota-watch set --help.");
}
