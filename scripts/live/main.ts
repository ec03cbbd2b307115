import { parseArgs } from "node:util";
import { providersOf } from "../../src/core/providers/added";
import { SHIPPED } from "../../src/core/providers/shipped";
import { messageOf } from "../../src/core/utilities/errors";
import { plural } from "../../src/core/words/units";
import { ASSUMPTIONS } from "./assumptions";
import { callFor, differencesIn } from "./compare";

// Holds real replies against what the product assumes of them, for each provider whose key is in the environment.

const [SAME, DIFFERENT, MISUSED] = [0, 1, 2];

function refuse(reason: string): never {
  console.error(`${reason}\nUsage: npm run test:live -- [--dry-run] [--upstream PROVIDER=ORIGIN]…`);
  process.exit(MISUSED);
}

function readArguments() {
  try {
    return parseArgs({ options: { upstream: { type: "string", multiple: true }, "dry-run": { type: "boolean" } } })
      .values;
  } catch (error) {
    return refuse(messageOf(error));
  }
}

/** A slip here must not send a call to the real provider. */
function readUpstream(given: string): [provider: string, origin: string] {
  const [, id = "", origin = ""] = /^([^=]+)=(https?:\/\/.+)$/.exec(given) ?? [];
  if (!ASSUMPTIONS.some(({ provider }) => provider === id) || !URL.canParse(origin))
    refuse(
      `--upstream takes one of ${ASSUMPTIONS.map(({ provider }) => provider).join(", ")}, then = and an HTTP origin.`,
    );
  return [id, new URL(origin).origin];
}

const { upstream = [], "dry-run": isDryRun } = readArguments();
const upstreams = new Map(upstream.map(readUpstream));
const presets = SHIPPED.presets.map(({ id }) => ({ addition: id, isWatched: true }));
const providers = providersOf(SHIPPED, { providers: presets, addresses: [] });

const trials = ASSUMPTIONS.flatMap((assumed) => {
  const provider = providers.find(({ id }) => id === assumed.provider);
  const key = process.env[assumed.keyVariable]?.trim();
  if (!provider || !key) return [];
  if (!/^[!-~]+$/.test(key)) refuse(`${assumed.keyVariable} must be one word of plain characters.`);
  return { assumed, target: { provider, key, origin: upstreams.get(provider.id) ?? provider.origin } };
});
if (trials.length === 0)
  refuse(`Set at least one of: ${ASSUMPTIONS.map(({ keyVariable }) => keyVariable).join(", ")}.`);

for (const { assumed, target } of trials) {
  const { endpoint, listPrice } = callFor(target, assumed.call);
  const reading = assumed.reading ? ", and read the balance for free" : "";
  console.log(
    `${target.provider.name}: will spend ${plural(Number(listPrice), "credit")} on ${endpoint} at ${target.origin}${reading}.`,
  );
}

let status = SAME;
for (const { assumed, target } of isDryRun ? [] : trials) {
  const { name, usage } = target.provider;
  const ofCall = await differencesIn(target, assumed.call, assumed.call.fields);
  const ofReading = usage && assumed.reading ? await differencesIn(target, usage, assumed.reading) : [];
  const lines = [
    ...ofCall.map((each) => `in the call, ${each}`),
    ...ofReading.map((each) => `in the reading, ${each}`),
  ];
  for (const line of lines.length > 0 ? lines : ["all is as assumed"]) console.log(`${name}: ${line}.`);
  if (lines.length > 0) status = DIFFERENT;
}
process.exitCode = status;
