import type { Provider } from "../../providers/provider";
import { canHaveBalance } from "../basics/key-kinds";
import { planById } from "../basics/plans";
import { covers, type Settings } from "../basics/settings";
import { formatCredits, UserError } from "../basics/words";
import { type Account, accountLabel, accountsOf, areOfTwoOrganizations, poolsOf } from "../derive/accounts";
import { daysOf } from "../derive/balances";
import { differByBalances, suspectJump, timelineOf, typedAsBalances } from "../derive/sharing";
import { type Context, noteStale } from "../records/context";
import { type Key, type Link, type Note, newKey, planChoicesOf, type Said, type Tracking } from "../records/key";
import type { Store } from "../records/store";
import { replaceFact } from "./intake";

const MAX_IGNORED_SITES = 500;

/** Any of its keys finds an account, so an id outlasts a merge. */
export function requireAccount(context: Context, id: string): Account {
  const account = accountsOf(context).find(({ keys }) => keys.some((key) => key.id === id));
  if (!account) throw new UserError("There is no such account. It may have been deleted.");
  return account;
}

function requireOwnBalance(account: Account): void {
  if (!canHaveBalance(account)) throw new UserError("This entry gathers many keys, so it has no balance of its own.");
}

export function setPlan({ store, providers, now }: Context, account: Account, plan: string, yearly?: boolean): void {
  const provider = providers.get(account.provider) as Provider;
  if (!provider.plans) throw new UserError(`${provider.name} has no plans to choose from.`);
  if (!planById(provider, plan))
    throw new UserError(`The plan must be one of: ${provider.plans.map(({ id }) => id).join(", ")}.`);
  requireOwnBalance(account);
  const [key] = account.keys;
  const last = planChoicesOf(account.keys).at(-1);
  const choice = { at: Math.max(now, (last?.at ?? 0) + 1), plan, yearly: yearly ?? last?.yearly };
  store.put("keys", { ...key, plans: [...key.plans, choice] });
}

export function typeBalance({ store, newId }: Context, account: Account, credits: number, at: number): void {
  requireOwnBalance(account);
  const [key] = account.keys;
  store.put("keys", {
    ...key,
    typed: [...key.typed, { id: newId(), at, credits }],
    lastSeenAt: Math.max(key.lastSeenAt, at),
  });
  noteStale(store, { provider: key.provider, keyId: key.id }, at);
}

export function removeBalance({ store }: Context, { keys }: Account, id: string): void {
  const key = keys.find(({ typed }) => typed.some((balance) => balance.id === id));
  const slip = key?.typed.find((balance) => balance.id === id);
  if (!key || !slip) throw new UserError("There is no such typed balance.");
  store.put("keys", {
    ...key,
    typed: key.typed.map((balance) => (balance === slip ? { ...slip, removed: true } : balance)),
  });
  noteStale(store, { provider: key.provider, keyId: key.id }, slip.at);
}

/** A name or a figure goes to the first key, so that undoing a merge leaves the others theirs. Undefined clears it. */
export function updateAccount({ store }: Context, { keys }: Account, changes: Said): void {
  const forAll = Object.entries(changes).filter(
    ([name, value]) => typeof value === "boolean" || value === undefined || name === "snoozedUntil",
  );
  for (const [index, key] of keys.entries()) {
    store.put("keys", { ...key, said: { ...key.said, ...(index === 0 ? changes : Object.fromEntries(forAll)) } });
  }
}

function link({ store, now }: Context, id: string, keyId: string, kind: Link["kind"]): void {
  const key = store.peek("keys", id) as Key;
  store.put("keys", { ...key, links: [...key.links.filter((each) => each.keyId !== keyId), { keyId, at: now, kind }] });
}

/** Why the balances say that these are two accounts, if they do. */
function objectionTo(context: Context, pair: [Account, Account]): string | undefined {
  const [account, into] = pair;
  const [first, second] = pair.map(accountLabel);
  if (account.keys.some((a) => into.keys.some((b) => areOfTwoOrganizations(a, b))))
    return `${first} and ${second} belong to different organizations.`;
  if (poolsOf(accountsOf(context)).some((pool) => pair.every(({ id }) => pool.some((each) => each.id === id))))
    return undefined;

  const timeline = ({ keys }: Account) =>
    timelineOf(
      context.store.inMemory("days").filter(({ keyId }) => keys.some(({ id }) => id === keyId)),
      typedAsBalances(keys),
    );
  const [a, b] = [timeline(account), timeline(into)];
  if (differByBalances(a, b))
    return `${first} and ${second} have different balances: each stays where it was while the other is used.`;
  const jump = suspectJump(a, b);
  return (
    jump &&
    `${first} had ${formatCredits(jump.first)} credits left and ${second} had ${formatCredits(jump.second)}, within an hour. If they do share a balance, check it with each key and try again.`
  );
}

export function merge(context: Context, account: Account, into: Account): void {
  if (account.id === into.id) throw new UserError("Choose two different accounts.");
  if (account.provider !== into.provider) throw new UserError("Only accounts of one provider can be merged.");
  for (const each of [account, into]) requireOwnBalance(each);
  const objection = objectionTo(context, [account, into]);
  if (objection) throw new UserError(`Not merged. ${objection}`);
  link(context, account.id, into.id, "merged");
}

export function undoMerge(context: Context, keyId: string): void {
  const merges = context.store.peek("keys", keyId)?.links.filter(({ kind }) => kind === "merged") ?? [];
  if (merges.length === 0) throw new UserError("That key is not merged with another.");
  for (const merged of merges) link(context, keyId, merged.keyId, "undone");
}

export function keepSeparate(context: Context, account: Account): void {
  const pool = poolsOf(accountsOf(context)).find((each) => each.some(({ id }) => id === account.id)) ?? [];
  for (const { id } of pool) if (id !== account.id) link(context, account.id, id, "separate");
}

export async function deleteAccount(context: Context, { keys, provider, firstSeenAt }: Account): Promise<void> {
  const { store } = context;
  const isOwn = ({ keyId }: { keyId: string }) => keys.some(({ id }) => id === keyId);
  for (const day of await daysOf(context, keys, 0)) store.delete("days", day.id);
  for (const call of (await store.between("calls", firstSeenAt)).filter(isOwn))
    replaceFact(context, "calls", call, undefined);
  for (const reading of (await store.between("readings", 0)).filter(isOwn))
    replaceFact(context, "readings", reading, undefined);
  for (const { id } of (await store.between("jobs", 0)).filter(isOwn)) store.delete("jobs", id);
  for (const { id, json } of await store.between("aside", 0))
    if (keys.some((key) => json.includes(key.id))) store.delete("aside", id);
  for (const { id, typed } of keys) {
    for (const { at } of typed) noteStale(store, { provider, keyId: id }, at);
    store.delete("keys", id);
    store.delete("tracking", id);
  }
  for (const key of store.inMemory("keys").filter(({ links, sharing }) => [...links, ...sharing].some(isOwn))) {
    store.put("keys", {
      ...key,
      links: key.links.filter((each) => !isOwn(each)),
      sharing: key.sharing.filter((each) => !isOwn(each)),
    });
  }
}

/** Without `tracking`, the key is no longer tracked. `admit` is for a key that may not have been seen yet. */
export interface TrackingChange {
  keyId: string;
  tracking?: Omit<Tracking, "id">;
  admit?: { provider: string; keyHint: string };
}

export function setTracking(context: Context, { keyId, tracking, admit }: TrackingChange): void {
  const { store, now } = context;
  if (admit) {
    if (!store.peek("keys", keyId)) store.put("keys", { ...newKey(admit.provider, keyId, now), hint: admit.keyHint });
    updateAccount(context, requireAccount(context, keyId), { keepNextKey: undefined });
  }
  if (!store.peek("keys", keyId)) throw new UserError("There is no such key.");
  if (tracking) store.put("tracking", { ...tracking, id: keyId });
  else store.delete("tracking", keyId);
}

/** On every key of the account, so that neither a merge nor its undoing repeats an alert. */
export function noteTold(context: Context, notes: readonly Note[]): void {
  const { store } = context;
  const accounts = accountsOf(context);
  for (const { accountId, topic, told } of notes) {
    const account = accounts.find(({ id }) => id === accountId);
    for (const listed of account?.keys.slice(0, account.kind === "rejected" ? 1 : undefined) ?? []) {
      const key = store.peek("keys", listed.id) ?? listed;
      const { [topic]: _, ...others } = key.told ?? {};
      store.put("keys", { ...key, told: told ? { ...others, [topic]: told } : others });
    }
  }
}

/** Opens or closes the time in which a site, or everything, is not counted. */
function setUnwatched(store: Store, site: string | undefined, isUnwatched: boolean, now: number): void {
  const { unwatched } = store.profile;
  const open = unwatched.find((span) => span.site === site && span.to === undefined);
  if (isUnwatched && !open) store.changeProfile({ unwatched: [...unwatched, { site, from: now }] });
  if (!isUnwatched && open)
    store.changeProfile({ unwatched: unwatched.map((span) => (span === open ? { ...open, to: now } : span)) });
}

export function updateSettings({ store, now }: Context, changes: Partial<Omit<Settings, "ignoredSites">>): void {
  store.changeProfile({ settings: { ...store.profile.settings, ...changes } });
  setUnwatched(store, undefined, store.profile.settings.paused, now);
}

export function ignoreSite({ store, now }: Context, site: string, ignored: boolean): void {
  const { settings, host } = store.profile;
  const others = settings.ignoredSites.filter((other) => other !== site);
  if (ignored && others.length >= MAX_IGNORED_SITES)
    throw new UserError(`At most ${MAX_IGNORED_SITES} sites can be ignored.`);
  const tappedOrigins = host.tappedOrigins.filter((origin) => !ignored || !covers(site, new URL(origin).host));
  store.changeProfile({
    settings: { ...settings, ignoredSites: ignored ? [...others, site] : others },
    host: { ...host, tappedOrigins },
  });
  setUnwatched(store, site, ignored, now);
}
