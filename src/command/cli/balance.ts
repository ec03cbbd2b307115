import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { parseKey } from "../../core/formats/parse-pasted";
import type { Provider } from "../../core/providers/provider";
import { keyHintOf, keyVariableOf } from "../../core/providers/requests";
import { UserError } from "../../core/utilities/errors";
import { describeLeft } from "../../core/words/account";
import { accountTitle, formatCredits } from "../../core/words/units";
import { NO_CHANGES } from "../relay/control/control";
import { realKeyOf } from "../relay/control/stand-ins";
import { reach } from "../relay/finding/reach";
import { proxySettingsOf } from "../relay/network/proxies";
import { readAsked } from "./arguments/asked";
import { type Given, readFigure, readKeyEnding, readProvider, savedProviders } from "./arguments/options";
import { outerStandIns } from "./common/nesting";
import { usersOwn } from "./run/environment";

/** Within a capped run, the key at hand is a stand-in. */
const realKey = async ({ id }: Provider, given: string) => realKeyOf(given, id, await outerStandIns(process.env));

async function keyToReadWith(provider: Provider, ending: string | undefined): Promise<string> {
  const { id, name, usage } = provider;
  if (!usage) {
    throw new UserError(
      `${name}'s balance cannot be read with a key. Look it up, and type it: quota-watch balance ${id} 4400`,
    );
  }
  const variable = keyVariableOf(provider);
  const given = process.env[variable] || (isatty(0) ? "" : await text(process.stdin));
  if (!given.trim()) {
    throw new UserError(`There is no key to read the balance with. Set ${variable}, or pipe the key in.`);
  }
  const key = await realKey(provider, parseKey(given));
  if (ending && !key.endsWith(ending)) {
    throw new UserError(`The key at hand ends in ${keyHintOf(key)}, and not in ${ending}.`);
  }
  return key;
}

/** A typed balance needs no key, so a variable that holds none is no fault. */
async function keyInVariable(provider: Provider): Promise<string | undefined> {
  try {
    return await realKey(provider, parseKey(process.env[keyVariableOf(provider)] ?? ""));
  } catch {
    return undefined;
  }
}

export async function balance({ shipped, values, words: [name = "", ...figure] }: Given): Promise<void> {
  const { options } = readAsked(values, shipped);
  const provider = readProvider(savedProviders(shipped, options.dataFolder), name, "balance takes");
  const keyEnding = readKeyEnding(values);
  const credits =
    figure.length > 0 ? readFigure(figure.join(" "), `quota-watch balance ${provider.id} 4400`) : undefined;
  const key = credits === undefined ? await keyToReadWith(provider, keyEnding) : await keyInVariable(provider);
  const { account, replaced } = await reach(options.dataFolder, process.env, {
    startWith: options,
    async withRelay(relay) {
      await relay.ask("join", { options, changes: NO_CHANGES });
      const proxySettings = proxySettingsOf(usersOwn(process.env));
      const taken = await relay.ask("balance", { provider: provider.id, credits, keyEnding, key, proxySettings });
      const { accounts } = await relay.ask("report", null);
      return { account: accounts.find(({ id }) => id === taken.accountId), replaced: taken.replaced };
    },
  });
  if (replaced !== undefined) console.log(`This replaces the ${formatCredits(replaced)} that you just typed.`);
  if (account) console.log(`${accountTitle(account)}: ${describeLeft(account)}. ${account.status.headline}`.trim());
}
