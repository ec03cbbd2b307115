import { fetch } from "undici";
import { canHaveBalance } from "../../engine/records/key-kinds";
import type { AccountReport } from "../../engine/report/report";
import { hasKeyEnding } from "../../formats/account-words";
import { differByADigit, justTypedOf } from "../../formats/slips";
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

/** Removes the balance just typed if this one shows it to be a slip, which would pass for spend. Gives its figure. */
async function dropSlip(figures: RelayFigures, account: AccountReport | undefined, credits: number | undefined) {
  const last = account && justTypedOf(account, Date.now());
  if (!last || credits === undefined || !differByADigit(last.credits, credits)) return undefined;
  await figures.use((engine) => engine.apply({ type: "remove-balance", account: account.id, balance: last.id }));
  return last.credits;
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
  const slip = await dropSlip(figures, account, credits);
  await figures.use((engine) => engine.apply({ type: "set-balance", account: account.id, credits }));
  return { accountId: account.id, slip };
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
  return { accountId: account?.id ?? reply.keyId, slip: await dropSlip(figures, account, reply.facts.balance) };
}

/** For `quota-watch balance`. */
export function takeBalance(figures: RelayFigures, given: Given, upstreams: Record<string, string>): Promise<Taken> {
  const provider = figures.settings.providers.find(({ id }) => id === given.provider);
  if (!provider) throw new UserError(`There is no provider "${given.provider}".`);
  if (given.credits !== undefined) return type(figures, provider, given.credits, given);
  return read(figures, provider, given, upstreams[provider.id] ?? provider.origin);
}
