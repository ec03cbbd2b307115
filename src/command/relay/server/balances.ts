import { fetch } from "undici";
import type { Event } from "../../../core/engine/changes/events";
import { hasKeyEnding } from "../../../core/figures/accounts";
import type { AccountReport } from "../../../core/figures/figures";
import { keyIdOf } from "../../../core/metering/key-id";
import { readUsage } from "../../../core/metering/read-usage";
import type { Provider } from "../../../core/providers/provider";
import { keyHintOf, keyVariableOf } from "../../../core/providers/requests";
import { canHaveBalance } from "../../../core/records/key-kinds";
import { UserError } from "../../../core/utilities/errors";
import type { Control } from "../control/control";
import type { RelayFigures } from "../figures/relay-figures";
import { dispatcherFor } from "../network/connections";
import { proxyFor } from "../network/proxies";

type Given = Parameters<Control["balance"]>[0];
type Taken = Awaited<ReturnType<Control["balance"]>>;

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

/** Applies the event, and gives the typed balance that it took the place of, if any. */
async function replacedBy(figures: RelayFigures, provider: Provider, before: AccountReport, event: Event) {
  await figures.use((engine) => engine.apply(event));
  const after = (await accountsOf(figures, provider)).find(({ id }) => id === before.id);
  const [last] = before.typedBalances;
  return after?.typedBalances.some(({ id }) => id === last?.id) ? undefined : last?.credits;
}

async function type(
  figures: RelayFigures,
  provider: Provider,
  credits: number,
  { key, keyEnding }: Given,
): Promise<Taken> {
  const isAsked = (account: AccountReport) => hasKeyEnding(account, keyEnding);
  const known = await accountsOf(figures, provider);
  const isKnown = (id: string) => known.some(({ keys }) => keys.some((each) => each.id === id));
  const newKey = key && !isKnown(keyIdOf(provider.id, key)) ? key : undefined;
  const endings = [...known.flatMap(({ keyHints }) => keyHints), ...(newKey ? [keyHintOf(newKey)] : [])];
  if (endings.length === 0) {
    throw new UserError(
      `No key of ${provider.name} has been seen yet. Run a job first, or set ${keyVariableOf(provider)}.`,
    );
  }
  const unclear = new UserError(`Say whose balance that is with --key and one of: ${endings.join(", ")}.`);
  if (newKey?.endsWith(keyEnding ?? "")) {
    // Beside a known key, a new one may be a second account's, or only a variable that no job uses.
    if (known.some(isAsked)) throw unclear;
    await admit(figures, provider, newKey);
  }
  const [account, second] = (await accountsOf(figures, provider)).filter(isAsked);
  if (!account || second) throw unclear;
  const replaced = await replacedBy(figures, provider, account, { type: "set-balance", account: account.id, credits });
  return { accountId: account.id, replaced };
}

async function read(figures: RelayFigures, provider: Provider, given: Given, upstream: string): Promise<Taken> {
  const { key = "", proxySettings } = given;
  const dispatcher = dispatcherFor(proxyFor(new URL(upstream), proxySettings));
  const send = (url: URL, options: object) => fetch(upstream + url.pathname + url.search, { ...options, dispatcher });
  const { reply, error } = await readUsage(provider, key, send);
  if (!reply || error) throw new UserError(error);
  await figures.report();
  await admit(figures, provider, key);
  await figures.use((engine) => engine.apply({ type: "reading", reply }));
  const account = (await accountsOf(figures, provider)).find(({ keys }) => keys.some(({ id }) => id === reply.keyId));
  if (!account) return { accountId: reply.keyId };
  const replaced = await replacedBy(figures, provider, account, { type: "remove-just-typed", account: account.id });
  return { accountId: account.id, replaced };
}

/** For `quota-watch balance`. */
export function takeBalance(figures: RelayFigures, given: Given, upstreams: Record<string, string>): Promise<Taken> {
  const provider = figures.settings.providers.find(({ id }) => id === given.provider);
  if (!provider) throw new UserError(`There is no provider "${given.provider}".`);
  if (given.credits !== undefined) return type(figures, provider, given.credits, given);
  return read(figures, provider, given, upstreams[provider.id] ?? provider.origin);
}
