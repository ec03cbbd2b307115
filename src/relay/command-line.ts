import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf, UserError } from "../basics/errors";
import { parseFigure } from "../protocol/parse-figure";
import { DEFAULT_RELAY_PORT } from "../protocol/relay";
import { NOTHING_ADDED, providersOf, type Shipped } from "../providers/added";
import { define } from "../providers/define";
import type { Provider } from "../providers/provider";
import { keyHintOf } from "../providers/requests";
import type { RelayOptions } from "./base/control";
import { readFile } from "./folder/data-folder";
import { readProviderOptions, withProviderOptions } from "./folder/provider-options";
import type { RunOptions } from "./run/run";
import type { Question } from "./status";

export type Command =
  | { type: "help" | "version" }
  | { type: "path"; browser: string }
  | { type: "relay"; options: RelayOptions }
  | { type: "run"; providers: Provider[]; options: RunOptions }
  | { type: "link" | "stop"; dataFolder: string }
  | { type: "status"; dataFolder: string; asJson: boolean }
  | { type: "check"; dataFolder: string; question: Question };

const LAST_PORT = 65_535;

const idsOf = (providers: readonly { id: string }[]) => providers.map(({ id }) => id).join(", ");

export const helpFor = ({ builtIn, presets }: Shipped) => `Usage:
  quota-watch run [options] -- COMMAND…   Run a command, and count its calls to ${idsOf(builtIn)}
  quota-watch status [--json]             Show what is left, what was spent, and what is blocking
  quota-watch check PROVIDER [--need N] [--key ENDING]
                                          Exit 0 for go, 1 if refused, capped or short of N credits, 3 if the balance is unknown
  quota-watch relay [options]             Run the relay here, for scripts that are given its address
  quota-watch link                        Print the link that pairs the extension
  quota-watch stop                        End the relay
  quota-watch path chrome|firefox         Print the folder of the built extension

Options of run and relay:
  --name NAME                  For run: the name of its calls (default: the script's file name)
  --max-credits N              For run: refuse its paid calls past N credits, for each provider
  --cap PROVIDER=N/day         Or N/month. Refuse paid calls past that; it is saved, until PROVIDER=none
  --pace                       Make calls wait their turn, so that they are not throttled
  --provider PRESET|FILE       Also watch ${idsOf(presets)}, or the API that a JSON file
                               defines; it is saved, until ID=none
  --plan PROVIDER=PLAN         The plan of that provider's accounts; it is saved
  --webhook URL                Post each alert there, as JSON
  --port N                     The relay's port on 127.0.0.1; 0 picks a free one (default: ${DEFAULT_RELAY_PORT})
  --upstream PROVIDER=ORIGIN   Send one provider's calls elsewhere; may be repeated

  --data DIR                   For all but path: the folder of the records (default: ~/.quota-watch)
  -h, --help
  -v, --version

HTTPS_PROXY, HTTP_PROXY and NO_PROXY are honoured.`;

const text = { type: "string" } as const;
const texts = { type: "string", multiple: true } as const;
const OPTIONS = {
  ...{ data: text, port: text, webhook: text, upstream: texts, plan: texts, name: text, need: text, key: text },
  ...{ provider: texts, cap: texts, "max-credits": text },
  pace: { type: "boolean" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

const RELAY_OPTIONS = ["data", "port", "webhook", "upstream", "provider", "plan", "cap", "pace"];
const OPTIONS_OF: Record<string, string[]> = {
  run: [...RELAY_OPTIONS, "name", "max-credits"],
  status: ["data", "json"],
  check: ["data", "need", "key"],
  relay: RELAY_OPTIONS,
  link: ["data"],
  stop: ["data"],
  path: [],
};

const misuse = (problem: string) => new UserError(`${problem}\nSee quota-watch --help.`);

function readPort(port: string): number {
  if (/^\d+$/.test(port) && Number(port) <= LAST_PORT) return Number(port);
  throw misuse(`--port takes a number from 0 to ${LAST_PORT}, not "${port}".`);
}

/** The URL is a secret, so no error repeats it. */
function readWebhook(given: string): string {
  const url = URL.parse(given.trim());
  if (url && /^https?:$/.test(url.protocol)) return url.href;
  throw misuse("--webhook takes a URL that begins with https:// or http://.");
}

function readOrigin(origin: string, { id }: Provider): string {
  const url = URL.parse(origin);
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw misuse(`--upstream ${id} takes an origin with no path, such as http://127.0.0.1:8080.`);
}

function readPlan(given: string, { id, name, plans }: Provider): string {
  const plan = plans?.find((each) => each.id === given.toLowerCase());
  if (plan) return plan.id;
  throw misuse(
    plans
      ? `--plan ${id} takes one of: ${plans.map((each) => each.id).join(", ")}.`
      : `${name} has no plans to choose from.`,
  );
}

function readCredits(given: string, example: string): number {
  try {
    return parseFigure(given);
  } catch (error) {
    throw misuse(`${messageOf(error)}\nA right one is: ${example}`);
  }
}

/** Undefined for `none`. */
function readCap(given: string, { id }: Provider) {
  if (given.toLowerCase() === "none") return undefined;
  const [, credits, period] = /^(.*)\/\s*(day|month)$/is.exec(given) ?? [];
  const example = `--cap ${id}=1000/day`;
  if (credits === undefined) throw misuse(`--cap takes N/day, N/month or none.\nA right one is: ${example}`);
  return { provider: id, per: period?.toLowerCase() as "day" | "month", credits: readCredits(credits, example) };
}

const findProvider = (providers: readonly Provider[], given: string) =>
  providers.find(({ id, name }) => [id, name.toLowerCase()].includes(given.toLowerCase()));

function readArguments(args: string[]) {
  try {
    return parseArgs({ args, allowPositionals: true, options: OPTIONS });
  } catch (error) {
    throw misuse(messageOf(error).replace(/ To specify a positional.*/s, ""));
  }
}

/** A run's command begins after `--`, or else at its first plain word, since PowerShell swallows the dashes. */
function splitOffCommand(args: string[]): [own: string[], command: string[]] {
  const { tokens } = parseArgs({ args, strict: false, tokens: true, options: OPTIONS });
  const [first, second] = tokens.filter(({ kind }) => kind !== "option");
  if (first?.kind !== "positional" || first.value !== "run" || !second) return [args, []];
  return [args.slice(0, second.index), args.slice(second.index + Number(second.kind === "option-terminator"))];
}

export function parseCommand(args: string[], shipped: Shipped): Command {
  const [own, command] = splitOffCommand(args);
  const { values, positionals } = readArguments(own);
  const [type = "", ...rest] = positionals;
  if (values.version) return { type: "version" };
  if (values.help || args.length === 0) return { type: "help" };
  if (!Object.hasOwn(OPTIONS_OF, type)) {
    throw misuse(type ? `There is no command "${type}".` : `Name a command: ${Object.keys(OPTIONS_OF).join(", ")}.`);
  }
  const stray = Object.keys(values).find((option) => !OPTIONS_OF[type]?.includes(option));
  if (stray) throw misuse(`${type} takes no --${stray}.`);
  if (values.data === "") throw misuse("--data takes a folder.");
  // A shell leaves the tilde alone in `--data=~/…`.
  const dataFolder = resolve(values.data?.replace(/^~(?=$|[/\\])/, () => homedir()) ?? join(homedir(), ".quota-watch"));

  if (type === "path") {
    const browser = rest.join(" ");
    if (browser === "chrome" || browser === "firefox") return { type, browser };
    throw misuse("path takes chrome or firefox.");
  }
  if (type !== "check" && rest.length > 0) throw misuse(`${type} takes only options, not "${rest[0]}".`);
  if (type === "status") return { type, dataFolder, asJson: values.json === true };
  if (type === "link" || type === "stop") return { type, dataFolder };

  const asked = readProviderOptions(shipped, values.provider ?? []);
  const saved = readFile(dataFolder, "settings.json")?.added ?? NOTHING_ADDED;
  const providers = providersOf(shipped, withProviderOptions(shipped, saved, asked));
  if (type === "check") {
    const provider = findProvider(providers, rest.join(" "));
    if (!provider) throw misuse(`check takes one of: ${idsOf(providers)}.`);
    const need = values.need === undefined ? undefined : readCredits(values.need, "--need 500");
    return { type, dataFolder, question: { provider, need, keyEnding: values.key && keyHintOf(values.key) } };
  }

  const presets = shipped.presets.map((preset) => define(preset, "preset"));
  const byProvider = <Value>(
    option: "upstream" | "plan" | "cap",
    form: string,
    read: (value: string, provider: Provider) => Value,
  ) =>
    (values[option] ?? []).map((given) => {
      const [, name = "", value = ""] = /^(.*?)=(.*)$/s.exec(given) ?? [];
      const provider = findProvider(option === "upstream" ? [...providers, ...presets] : providers, name);
      if (provider) return [provider.id, read(value, provider)] as const;
      throw misuse(
        `--${option} takes PROVIDER=${form}, where PROVIDER is one of ${idsOf(providers)}. --provider adds others.`,
      );
    });
  const caps = byProvider("cap", `N/day, as in ${providers[0]?.id}=1000/day`, readCap);
  const options = {
    dataFolder,
    port: values.port === undefined ? undefined : readPort(values.port),
    webhook: values.webhook === undefined ? undefined : readWebhook(values.webhook),
    upstreams: Object.fromEntries(byProvider("upstream", "ORIGIN", readOrigin)),
    plans: Object.fromEntries(byProvider("plan", "PLAN", readPlan)),
    caps: caps.flatMap(([, cap]) => cap ?? []),
    uncapped: caps.flatMap(([provider, cap]) => (cap ? [] : provider)),
    pace: values.pace === true,
    ...asked,
  };
  if (type === "relay") return { type, options };
  if (!command[0]) throw misuse("run takes a command, as in: quota-watch run -- python job.py");
  const max = values["max-credits"];
  const maxCredits = max === undefined ? undefined : readCredits(max, "--max-credits 500");
  return {
    type: "run",
    providers: providers.filter(({ isOff }) => !isOff),
    options: { ...options, command, name: values.name, maxCredits },
  };
}
