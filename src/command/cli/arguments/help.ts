import type { Shipped } from "../../../core/providers/added";
import { optionsOf } from "./option-list";

export interface Usage {
  /** What follows the command's name. */
  form: string;
  does: string;
  example: string;
}

const idsOf = (providers: readonly { id: string }[]) => providers.map(({ id }) => id).join(", ");

function inColumns(rows: string[][]): string {
  const width = Math.max(...rows.map(([first = ""]) => first.length));
  return rows.map(([first = "", second]) => `  ${first.padEnd(width)}  ${second}`).join("\n");
}

export function commandHelp(name: string, { form, does, example }: Usage): string {
  const rows = optionsOf(name).map(([option, { value, meaning }]) => [`--${option} ${value}`.trim(), meaning]);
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
