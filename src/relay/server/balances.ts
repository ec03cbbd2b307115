import { fetch } from "undici";
import { canHaveBalance } from "../../engine/records/key-kinds";
import type { AccountReport } from "../../engine/report/report";
import { keyIdOf } from "../../metering/key-id";
import { readUsage } from "../../metering/read-usage";
import type { Provider } from "../../providers/provider";
import { keyHintOf, keyVariableOf } from "../../providers/requests";
import { UserError } from "../../utilities/errors";
import type { Control } from "../control/control";
import type { RelayFigures } from "../figures/relay-figures";
import { dispatcherFor } from "../network/connections";
import { proxyFor } from "../network/proxies";

type Given = Parameters<Control["balance"]>[0];

/** Gives the key an account, and keeps nothing of it but its hash and its ending. */
async function admit(figures: RelayFigures, { id: provider }: Provider, key: string): Promise<void> {
  const event = {
    type: "tracking",
    keyId: keyIdOf(provider, key),
    admit: { provider, keyHint: keyHintOf(key) },
  } as const;
  await figures.use((engine) => engine.apply(event));
}

async function accountsOf(figures: RelayFigures, { id }: Provider): Promise<AccountReport[]> {
  const { accounts } = (await figures.report()).report;
  return accounts.filter((account) => account.provider === id && canHaveBalance(account));
}

async function type(
  figures: RelayFigures,
  provider: Provider,
  credits: number,
  { key, keyEnding }: Given,
): Promise<string> {
  const isAsked = ({ keyHints }: AccountReport) => !keyEnding || keyHints.includes(keyEnding);
  const known = (await accountsOf(figures, provider)).filter(isAsked);
  if (known.length === 0 && key && (!keyEnding || key.endsWith(keyEnding))) await admit(figures, provider, key);
  const all = await accountsOf(figures, provider);
  const [account, second] = all.filter(isAsked);
  const endings = all.flatMap(({ keyHints }) => keyHints).join(", ");
  if (all.length === 0) {
    throw new UserError(
      `No key of ${provider.name} has been seen yet. Run a job first, or set ${keyVariableOf(provider)}.`,
    );
  }
  if (!account || second) throw new UserError(`Say whose balance that is with --key and one of: ${endings}.`);
  await figures.use((engine) => engine.apply({ type: "set-balance", account: account.id, credits }));
  return account.id;
}

async function read(figures: RelayFigures, provider: Provider, key: string, upstream: string): Promise<string> {
  const dispatcher = dispatcherFor(proxyFor(new URL(upstream), process.env));
  const send = (url: URL, options: object) => fetch(upstream + url.pathname + url.search, { ...options, dispatcher });
  const { reply, error } = await readUsage(provider, key, send);
  if (!reply || error) throw new UserError(error);
  await figures.report();
  await admit(figures, provider, key);
  await figures.use((engine) => engine.apply({ type: "reading", reply }));
  const account = (await accountsOf(figures, provider)).find(({ keys }) => keys.some(({ id }) => id === reply.keyId));
  return account?.id ?? reply.keyId;
}

/** For `quota-watch balance`. Gives the account's id. */
export function takeBalance(figures: RelayFigures, given: Given, upstreams: Record<string, string>): Promise<string> {
  const provider = figures.settings.providers.find(({ id }) => id === given.provider);
  if (!provider) throw new UserError(`There is no provider "${given.provider}".`);
  if (given.credits !== undefined) return type(figures, provider, given.credits, given);
  return read(figures, provider, given.key ?? "", upstreams[provider.id] ?? provider.origin);
}
