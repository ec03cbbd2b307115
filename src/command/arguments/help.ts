import { DEFAULT_RELAY_PORT } from "../../formats/relay";
import type { Shipped } from "../../providers/added";
import type { OPTIONS } from "./options";

type Option = keyof typeof OPTIONS;

export interface Usage {
  /** What follows the command's name. */
  form: string;
  does: string;
  example: string;
  options: Option[];
}

const idsOf = (providers: readonly { id: string }[]) => providers.map(({ id }) => id).join(", ");

const optionsHelp = ({ presets }: Shipped): Partial<Record<Option, [value: string, meaning: string]>> => ({
  name: ["NAME", "The name of its calls (default: the script's own)"],
  "max-credits": ["N", "Refuse its paid calls past N credits, for each provider"],
  quiet: ["", "Print no summary"],
  summary: ["FILE", "Write the summary there, as JSON"],
  "fail-on-cap": ["", "Exit 75 if a cap refused a call and the command itself exited 0"],
  "keys-from": ["FILE", "Take the providers' keys from that dotenv file too"],
  "real-keys": ["", "Give a capped job its keys, and not stand-ins that work only through Quota Watch"],
  cap: ["PROVIDER=N/day", "Or N/month. Refuse paid calls past that, until PROVIDER=none"],
  plan: ["PROVIDER=PLAN", "The plan of that provider's accounts, until PROVIDER=none"],
  provider: ["FILE|ID", `Watch the API in a JSON file. ID=none switches that off, or ${idsOf(presets)}`],
  pace: ["", "Make calls wait their turn, so that they are not throttled"],
  "no-pace": ["", "Stop doing so"],
  webhook: ["URL", "Post each alert there, until none (or QUOTA_WATCH_WEBHOOK). Only set saves it"],
  team: ["URL", "Share with other machines through that Redis, until none (or QUOTA_WATCH_TEAM). Only set saves it"],
  port: ["N", `The relay's port on 127.0.0.1; 0 picks a free one (default: ${DEFAULT_RELAY_PORT})`],
  upstream: ["PROVIDER=ORIGIN", "Send one provider's calls elsewhere; may be repeated"],
  need: ["N", "Say no unless N credits are left, and fit under each cap"],
  key: ["ENDING", "The last four characters of the key that is meant"],
  by: ["WHAT", "script (default), run, endpoint, day or machine"],
  since: ["WHEN", "A number of days or hours, or a date: 7d (default), 24h, 2027-01-31"],
  json: ["", "Print JSON"],
  csv: ["", "Print CSV"],
  data: ["DIR", "The folder of the records (default: ~/.quota-watch)"],
});

function inColumns(rows: string[][]): string {
  const width = Math.max(...rows.map(([first = ""]) => first.length));
  return rows.map(([first = "", second]) => `  ${first.padEnd(width)}  ${second}`).join("\n");
}

export function commandHelp(shipped: Shipped, name: string, { form, does, example, options }: Usage): string {
  const help = optionsHelp(shipped);
  const rows = options.map((option) => [`--${option} ${help[option]?.[0]}`.trim(), help[option]?.[1] ?? ""]);
  const parts = [
    `Usage: quota-watch ${name} ${form}`.trim(),
    `${does}.`,
    `Example:\n  quota-watch ${name} ${example}`.trimEnd(),
  ];
  return [...parts, ...(rows.length > 0 ? [`Options:\n${inColumns(rows)}`] : [])].join("\n\n");
}

export const overallHelp = ({ builtIn, presets }: Shipped, commands: Record<string, Usage>) =>
  `Counts and caps what scripts spend at ${idsOf([...builtIn, ...presets])} and other APIs.

Usage: quota-watch COMMAND [options]

${inColumns(Object.entries(commands).map(([name, { does }]) => [name, does]))}

Example:
  quota-watch run -- python job.py

quota-watch COMMAND --help gives a command's options, and quota-watch --version the release.`;
