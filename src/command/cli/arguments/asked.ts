import { entryOf, providersOf, type Shipped, withPresetsWatched } from "../../../core/providers/added";
import type { Provider } from "../../../core/providers/provider";
import { capTarget } from "../../../core/words/caps";
import type { Asked, SettingChanges } from "../../relay/control/control";
import { didYouMean } from "../../relay/control/did-you-mean";
import { readProviderOptions, withProviderOptions } from "../../relay/data-folder/provider-options";
import { settingsIn } from "../../relay/data-folder/saved-settings";
import { localZone } from "../../relay/guard/periods";
import {
  isNone,
  Misuse,
  readAllowance,
  readDataFolder,
  readEnding,
  readFigure,
  readProvider,
  readSecrets,
  type Values,
} from "./options";

const LAST_PORT = 65_535;
const ENDING_LENGTH = 4;

function readPort(port: string): number {
  if (/^\d+$/.test(port) && Number(port) <= LAST_PORT) return Number(port);
  throw new Misuse(`--port takes a number from 0 to ${LAST_PORT}, not "${port}".`);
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
const readPrice = (given: string, { id }: Provider) =>
  isNone(given) ? null : readFigure(given, `--price ${id}=0.80`, "money");

/** `cap` is undefined for `none`. A whole key may be given for its ending, and may hold a `=`. */
function readCap(given: string, known: readonly Provider[]) {
  const [, name = "", ending, value = ""] = /^([^:=]*)(?::(.*))?=(.*)$/s.exec(given) ?? [];
  const what = `--cap takes PROVIDER=N/day, as in ${known[0]?.id}=1000/day, where PROVIDER is`;
  const provider = readProvider(known, name, what).id;
  const keyEnding = ending === undefined ? undefined : readEnding(ending).toLowerCase();
  if (keyEnding !== undefined && keyEnding.length < ENDING_LENGTH) {
    throw new Misuse(`--cap takes a key's last four characters.\nA right one is: --cap ${provider}:8f3a=100/day`);
  }
  const target = { provider, keyEnding };
  if (isNone(value)) return { target, cap: undefined };
  const example = `--cap ${capTarget(target)}=1000/day`;
  const { credits, per } = readAllowance(value, example);
  if (!per) throw new Misuse(`--cap takes N/day, N/month or none.\nA right one is: ${example}`);
  return { target, cap: { ...target, per, credits, zone: per === "day" ? localZone() : undefined } };
}

function readCaps(values: Values, known: readonly Provider[]): Pick<SettingChanges, "caps" | "uncapped"> {
  const all = (values.cap ?? []).map((given) => readCap(given, known));
  const isLiftedLater = (name: string, index: number) =>
    all.slice(index).some(({ target, cap }) => !cap && capTarget(target) === name);
  return {
    caps: all.flatMap(({ cap }, index) => (cap && !isLiftedLater(capTarget(cap), index) ? cap : [])),
    uncapped: all.flatMap(({ target, cap }) => (cap ? [] : target)),
  };
}

/** The settings and the relay's options, as `set`, `run` and `relay` take them. */
export function readAsked(values: Values, shipped: Shipped): Asked {
  const dataFolder = readDataFolder(values);
  const secrets = readSecrets(values);
  const ofProviders = readProviderOptions(shipped, values.provider ?? []);
  const added = withProviderOptions(shipped, withPresetsWatched(shipped, settingsIn(dataFolder).added), ofProviders);
  const known = providersOf(shipped, added);

  function byProvider<Value>(
    option: "upstream" | "plan" | "price",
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
  const { caps, uncapped } = readCaps(values, known);
  // A cap on a provider that is not watched would stop nothing.
  const isUnwatched = (id: string) => !known.some((each) => each.id === id && !each.isOff);
  const toWatch = caps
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
      prices: Object.fromEntries(byProvider("price", "USD", readPrice)),
      caps,
      uncapped,
      pace: values["no-pace"] ? false : values.pace,
      additions: [...ofProviders.additions, ...toWatch],
      removals: ofProviders.removals,
    },
  };
}
