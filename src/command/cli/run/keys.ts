import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import type { Provider } from "../../../core/providers/provider";
import { variablePrefixOf } from "../../../core/providers/requests";
import { codeOf, UserError } from "../../../core/utilities/errors";
import { getOrMake } from "../../../core/utilities/lists";
import type { Environment } from "../../glue/variables";
import { makeStandIn, realKeyOf, type StandIn } from "../../relay/control/stand-ins";

/** A variable may hold several keys, or one with quotes or `Bearer` round it. */
const WORDS = /[^\s,;"']+/g;
/** Not a flag such as `true`, a file's path, or a reference such as `op://…` that the job resolves itself. */
const KEY = /^[a-z\d][\w.~+/=-]{7,}$/i;

/** Some providers' keys begin as other services' do, so only a variable's name can tell whose it is. */
function providerOf(name: string, providers: readonly Provider[]): Provider | undefined {
  const isNamed = (provider: Provider) =>
    new RegExp(`^${variablePrefixOf(provider)}([^a-z].*|API_?)?(KEY|TOKEN)$`, "i").test(name);
  return providers.filter(isNamed).sort((a, b) => b.id.length - a.id.length)[0];
}

const isKeyOf = ({ keyPrefix }: Provider, word: string) => KEY.test(word) && word.startsWith(keyPrefix);

/** The variables that hold a key of one of these providers. */
export function keyVariablesIn(env: Environment, providers: readonly Provider[]) {
  return Object.entries(env).flatMap(([name, value = ""]) => {
    const provider = providerOf(name, providers);
    return provider && value.match(WORDS)?.some((word) => isKeyOf(provider, word)) ? { name, value, provider } : [];
  });
}

export function readDotenv(file: string): Environment {
  try {
    // Trimming also removes a byte order mark. Node would join the lines that end in a return alone.
    return { ...parseEnv(readFileSync(file, "utf8").trim().replaceAll("\r", "\n")) };
  } catch (error) {
    throw new UserError(`--keys-from: ${file} cannot be read (${codeOf(error)}).`);
  }
}

/** As dotenv does, it leaves a variable that is set already. */
export function withKeysFrom(dotenv: Environment, env: Environment, providers: readonly Provider[]): Environment {
  return { ...Object.fromEntries(keyVariablesIn(dotenv, providers).map(({ name, value }) => [name, value])), ...env };
}

export interface JobKeys {
  /** The variables that now hold stand-ins, each with its provider. */
  variables: ReturnType<typeof keyVariablesIn>;
  standIns: StandIn[];
}

/** Stand-ins for the capped providers' keys. Those of an outer run are replaced, so that each names this one. */
export function standInsFor(
  env: Environment,
  providers: readonly Provider[],
  cappedIds: readonly string[],
  runId: string,
  ofOuterRuns: readonly StandIn[],
): JobKeys {
  const made = new Map<string, StandIn>();
  function standInFor(provider: Provider, word: string): string {
    if (!isKeyOf(provider, word)) return word;
    const key = realKeyOf(word, provider.id, ofOuterRuns);
    return getOrMake(made, `${provider.id} ${key}`, () => makeStandIn(provider, key, runId)).standIn;
  }
  const variables = keyVariablesIn(env, providers)
    .filter(({ provider }) => cappedIds.includes(provider.id))
    .map((each) => ({ ...each, value: each.value.replace(WORDS, (word) => standInFor(each.provider, word)) }));
  return { variables, standIns: [...made.values()] };
}
