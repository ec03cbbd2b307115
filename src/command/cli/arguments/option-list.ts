import { DEFAULT_RELAY_PORT } from "../../../core/formats/relay";

// Each option, with its help and the commands that take it, in the order in which the help lists them.

export type CommandName =
  | "run"
  | "status"
  | "report"
  | "set"
  | "check"
  | "balance"
  | "merge"
  | "keep-apart"
  | "relay"
  | "link"
  | "stop"
  | "path";

const flag = (meaning: string, commands: CommandName[]) => ({ type: "boolean", value: "", meaning, commands }) as const;

const text = (value: string, meaning: string, commands: CommandName[]) =>
  ({ type: "string", value, meaning, commands }) as const;

const texts = (value: string, meaning: string, commands: CommandName[]) =>
  ({ ...text(value, meaning, commands), multiple: true }) as const;

const WITH_SETTINGS: CommandName[] = ["set", "run", "relay"];
const WITH_FOLDER: CommandName[] = [
  ...WITH_SETTINGS,
  "status",
  "report",
  "check",
  "balance",
  "merge",
  "keep-apart",
  "link",
  "stop",
];

export const OPTIONS = {
  name: text("NAME", "The name of its calls (default: the script's own)", ["run"]),
  "max-credits": text(
    "N",
    "Refuse its paid calls past N credits, for each provider. N/day or N/month is for all runs of its name",
    ["run"],
  ),
  quiet: flag("Print the summary only if a call was refused, or something else went wrong", ["run"]),
  summary: text("FILE", "Write the summary there, as JSON", ["run"]),
  "fail-on-cap": flag("Exit 75 if a cap refused a call and the command itself exited 0", ["run"]),
  "keys-from": text("FILE", "Take the providers' keys from that dotenv file too", ["run"]),
  "real-keys": flag("Give a capped job its keys, and not stand-ins that work only through Quota Watch", ["run"]),

  cap: texts(
    "PROVIDER=N/day",
    "Or N/month, or PROVIDER:ENDING for one key. Refuse paid calls past that, until =none. With run, it binds that run alone",
    WITH_SETTINGS,
  ),
  price: texts("PROVIDER=USD", "What 1,000 credits cost, in dollars, until PROVIDER=none", WITH_SETTINGS),
  plan: texts("PROVIDER=PLAN", "The plan of that provider's accounts, until PROVIDER=none", WITH_SETTINGS),
  provider: texts(
    "FILE|ID",
    "Watch the API in a JSON file. ID=none stops watching that or a preset, and ID starts again",
    WITH_SETTINGS,
  ),
  pace: flag("Make calls wait their turn, so that they are not throttled", WITH_SETTINGS),
  "no-pace": flag("Stop doing so", WITH_SETTINGS),
  webhook: text("URL", "Post each alert there, until none (or QUOTA_WATCH_WEBHOOK). Only set saves it", WITH_SETTINGS),
  "test-webhook": flag("Send the webhook a test post", ["set"]),
  team: text(
    "URL",
    "Share with other machines through that Redis, until none (or QUOTA_WATCH_TEAM). Only set saves it",
    WITH_SETTINGS,
  ),

  need: text("N", "Say no unless N credits are left, and fit under each cap", ["check"]),
  key: text("ENDING", "The last four characters of the key that is meant", ["check", "balance"]),
  by: text("WHAT", "script (default), run, endpoint, key, day, month or machine", ["report"]),
  since: text("WHEN", "A number of days or hours, a date or a month: 7d (default), 24h, 2027-01-31, 2027-01", [
    "report",
  ]),
  until: text("WHEN", "The last day or month to count (default: today)", ["report"]),
  json: flag("Print JSON", ["status", "report"]),
  csv: flag("Print CSV", ["report"]),

  port: text("N", `The relay's port on 127.0.0.1; 0 picks a free one (default: ${DEFAULT_RELAY_PORT})`, [
    ...WITH_SETTINGS,
    "balance",
  ]),
  upstream: texts("PROVIDER=ORIGIN", "Send one provider's calls elsewhere; may be repeated", [
    ...WITH_SETTINGS,
    "balance",
  ]),
  data: text("DIR", "The folder of the records (default: ~/.quota-watch)", WITH_FOLDER),

  // These two stand in place of any command.
  help: { ...flag("", []), short: "h" },
  version: { ...flag("", []), short: "v" },
} as const;

export const optionsOf = (command: string) =>
  Object.entries(OPTIONS).filter(([, { commands }]) => commands.some((name) => name === command));
