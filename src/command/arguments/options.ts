import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { parseArgs } from "node:util";
import { parseFigure } from "../../formats/parse-figure";
import { entryOf, providersOf, type Shipped, withPresetsWatched } from "../../providers/added";
import type { Provider } from "../../providers/provider";
import { keyHintOf } from "../../providers/requests";
import type { Asked, Secrets, Settings } from "../../relay/control/control";
import { didYouMean } from "../../relay/control/did-you-mean";
import { OptionError } from "../../relay/control/option-error";
import { readProviderOptions, withProviderOptions } from "../../relay/data-folder/provider-options";
import { settingsIn } from "../../relay/data-folder/saved-settings";
import { localZone } from "../../relay/guard/periods";
import { messageOf } from "../../utilities/errors";

const LAST_PORT = 65_535;

const text = { type: "string" } as const;
const texts = { type: "string", multiple: true } as const;
const flag = { type: "boolean" } as const;

export const OPTIONS = {
  data: text,
  port: text,
  upstream: texts,
  cap: texts,
  plan: texts,
  provider: texts,
  pace: flag,
  "no-pace": flag,
  webhook: text,
  team: text,
  name: text,
  "max-credits": text,
  quiet: flag,
  summary: text,
  "fail-on-cap": flag,
  "real-keys": flag,
  "keys-from": text,
  need: text,
  key: text,
  by: text,
  since: text,
  json: flag,
  csv: flag,
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

export type Values = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

export interface Given {
  shipped: Shipped;
  values: Values;
  /** What follows the command's name, besides options. */
  words: string[];
}

/** The command line is at fault, so its error points to the help. */
export class Misuse extends OptionError {}

const isNone = (given: string) => given.trim().toLowerCase() === "none";
const idsOf = (providers: readonly Provider[]) => providers.map(({ id }) => id);

/** A shell leaves the tilde alone in `--data=~/…`. */
export const readPath = (given: string) => resolve(given.replace(/^~(?=$|[/\\])/, () => homedir()));

export function readDataFolder({ data }: Values): string {
  if (data === "") throw new Misuse("--data takes a folder.");
  return data === undefined ? join(homedir(), ".quota-watch") : readPath(data);
}

export function readCredits(given: string, example: string): number {
  try {
    return parseFigure(given);
  } catch (error) {
    throw new Misuse(`${messageOf(error)}\nA right one is: ${example}`);
  }
}

export const readKeyEnding = ({ key }: Values) => key && keyHintOf(key.trim());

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

function readPort(port: string): number {
  if (/^\d+$/.test(port) && Number(port) <= LAST_PORT) return Number(port);
  throw new Misuse(`--port takes a number from 0 to ${LAST_PORT}, not "${port}".`);
}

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
  if (team && !/^\/?\d*$/.test(new URL(team).pathname)) {
    throw new Misuse("A team's URL ends with its port, or with a database's number.");
  }
  return { webhook: readSecretUrl(values, "webhook", ["https://", "http://"]), team };
}

function readOrigin(origin: string, { id }: Provider): string {
  const url = URL.parse(origin);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new Misuse(`--upstream ${id} takes an origin with no path, such as http://127.0.0.1:8080.`);
}

/** Null for `none`. */
function readPlan(given: string, { id, name, plans }: Provider): string | null {
  if (!plans) throw new Misuse(`${name} has no plans to choose from.`);
  if (isNone(given)) return null;
  const ids = plans.map((plan) => plan.id);
  const plan = given.trim().toLowerCase();
  if (ids.includes(plan)) return plan;
  throw new Misuse(`--plan ${id} takes one of: ${ids.join(", ")}.${didYouMean(plan, ids)}`);
}

/** Null for `none`. */
function readCap(given: string, { id }: Provider): Settings["caps"][number] | null {
  if (isNone(given)) return null;
  const [, amount, period = ""] = /^(.*)\/\s*(day|month)\s*$/is.exec(given) ?? [];
  const example = `--cap ${id}=1000/day`;
  if (amount === undefined) throw new Misuse(`--cap takes N/day, N/month or none.\nA right one is: ${example}`);
  const credits = readCredits(amount, example);
  if (period.toLowerCase() === "month") return { provider: id, per: "month", credits };
  return { provider: id, per: "day", credits, zone: localZone() };
}

/** The settings and the relay's options, as `set`, `run` and `relay` take them. */
export function readAsked(values: Values, shipped: Shipped): Asked {
  const dataFolder = readDataFolder(values);
  const secrets = readSecrets(values);
  const ofProviders = readProviderOptions(shipped, values.provider ?? []);
  const added = withProviderOptions(shipped, withPresetsWatched(shipped, settingsIn(dataFolder).added), ofProviders);
  const known = providersOf(shipped, added);

  function byProvider<Value>(
    option: "upstream" | "plan" | "cap",
    form: string,
    read: (value: string, provider: Provider) => Value,
  ) {
    return (values[option] ?? []).map((given) => {
      const [, name = "", value = ""] = /^(.*?)=(.*)$/s.exec(given) ?? [];
      const provider = readProvider(known, name, `--${option} takes PROVIDER=${form}, where PROVIDER is`);
      return [provider.id, read(value, provider)] as const;
    });
  }
  if (values.pace && values["no-pace"]) throw new Misuse("Give --pace or --no-pace, and not both.");
  const caps = byProvider("cap", `N/day, as in ${known[0]?.id}=1000/day`, readCap);
  const isLiftedLater = (id: string, index: number) => caps.slice(index).some(([other, cap]) => other === id && !cap);
  const standingCaps = caps.flatMap(([id, cap], index) => (cap && !isLiftedLater(id, index) ? cap : []));
  // A cap on a provider that is not watched would stop nothing.
  const isUnwatched = (id: string) => !known.some((each) => each.id === id && !each.isOff);
  const toWatch = standingCaps
    .map(({ provider }) => provider)
    .filter((id) => isUnwatched(id) && !ofProviders.removals.includes(id))
    .map((id) => entryOf(added, id)?.addition ?? id);
  return {
    options: {
      dataFolder,
      port: values.port === undefined ? undefined : readPort(values.port),
      upstreams: Object.fromEntries(byProvider("upstream", "ORIGIN", readOrigin)),
      ...secrets,
    },
    changes: {
      plans: Object.fromEntries(byProvider("plan", "PLAN", readPlan)),
      caps: standingCaps,
      uncapped: caps.flatMap(([provider, cap]) => (cap ? [] : provider)),
      pace: values["no-pace"] ? false : values.pace,
      additions: [...ofProviders.additions, ...toWatch],
      removals: ofProviders.removals,
    },
  };
}
