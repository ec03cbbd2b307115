import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { parseArgs } from "node:util";
import { parseFigure } from "../../../core/formats/parse-figure";
import { providersOf, type Shipped, withPresetsWatched } from "../../../core/providers/added";
import type { Provider } from "../../../core/providers/provider";
import { keyHintOf } from "../../../core/providers/requests";
import { messageOf } from "../../../core/utilities/errors";
import type { Secrets } from "../../relay/control/control";
import { didYouMean } from "../../relay/control/did-you-mean";
import { OptionError } from "../../relay/control/option-error";
import { settingsIn } from "../../relay/data-folder/saved-settings";
import { faultOfTeamUrl } from "../../relay/team/address";
import type { OPTIONS } from "./option-list";

export type Values = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

export interface Given {
  shipped: Shipped;
  values: Values;
  /** What follows the command's name, besides options. */
  words: string[];
}

/** The command line is at fault, so its error points to the help. */
export class Misuse extends OptionError {}

export const isNone = (given: string) => given.trim().toLowerCase() === "none";
const idsOf = (providers: readonly Provider[]) => providers.map(({ id }) => id);

/** A shell leaves the tilde alone in `--data=~/…`. */
export const readPath = (given: string) => resolve(given.replace(/^~(?=$|[/\\])/, () => homedir()));

export function readDataFolder({ data }: Values): string {
  if (data === "") throw new Misuse("--data takes a folder.");
  return data === undefined ? join(homedir(), ".quota-watch") : readPath(data);
}

export function readFigure(given: string, example: string, kind: "credits" | "money" = "credits"): number {
  try {
    return parseFigure(given, kind);
  } catch (error) {
    throw new Misuse(`${messageOf(error)}\nA right one is: ${example}`);
  }
}

/** `N`, `N/day` or `N/month`. */
export function readAllowance(given: string, example: string): { credits: number; per?: "day" | "month" } {
  const [, amount = given, period] = /^(.*)\/(.*)$/s.exec(given) ?? [];
  const per = (["day", "month"] as const).find((each) => each === period?.trim().toLowerCase());
  if (period !== undefined && !per) throw new Misuse(`A cap is for a day or a month.\nA right one is: ${example}`);
  return { credits: readFigure(amount, example), per };
}

/** As `status` shows it, or the whole key. */
export const readEnding = (typed: string) => keyHintOf(typed.trim().replace(/^[….]+/, ""));

export const readKeyEnding = ({ key }: Values) => key && readEnding(key);

/** By its id or its name. `what` begins the error, which goes on to list them. */
export function readProvider(providers: readonly Provider[], given: string, what: string): Provider {
  const isNamed = ({ id, name }: Provider) => [id, name.toLowerCase()].includes(given.trim().toLowerCase());
  const provider = providers.find(isNamed);
  if (provider) return provider;
  const hint = didYouMean(given.toLowerCase(), idsOf(providers)) || " --provider adds others.";
  throw new Misuse(`${what} one of ${idsOf(providers).join(", ")}.${hint}`);
}

export const savedProviders = (shipped: Shipped, folder: string) =>
  providersOf(shipped, withPresetsWatched(shipped, settingsIn(folder).added));

/** The URL is a secret, so no error repeats it. An empty variable, as CI leaves for a secret that is not set, gives none. */
function readSecretUrl(values: Values, name: "webhook" | "team", schemes: string[]): string | null | undefined {
  const variable = `QUOTA_WATCH_${name.toUpperCase()}`;
  const given = values[name] ?? (process.env[variable] || undefined);
  if (given === undefined) return undefined;
  if (isNone(given)) return null;
  const url = URL.parse(given.trim());
  if (url?.hostname && schemes.includes(`${url.protocol}//`)) return url.href;
  const source = values[name] === undefined ? variable : `--${name}`;
  throw new Misuse(
    `${source} takes a URL that begins with ${schemes.join(" or ")}. In a password, write @ / # and ? as %40 %2F %23 and %3F.`,
  );
}

export function readSecrets(values: Values): Secrets {
  const team = readSecretUrl(values, "team", ["redis://", "rediss://"]);
  const fault = team && faultOfTeamUrl(team);
  if (fault) throw new Misuse(fault);
  return { webhook: readSecretUrl(values, "webhook", ["https://", "http://"]), team };
}
