import type { Provider } from "../../providers/provider";
import { UserError } from "../../utilities/errors";
import { lowest } from "../../utilities/lists";
import { DAY_MS } from "../../utilities/time";
import { formatCredits } from "../../utilities/words";
import {
  type Account,
  accountLabel,
  accountsOf,
  areOfTwoOrganizations,
  keysWithSettings,
  poolsOf,
} from "../derive/accounts";
import { daysOf } from "../derive/balances";
import { noteRevision } from "../derive/caches";
import { planById } from "../derive/plans";
import { differByBalances, suspectJump, timelineOf, typedAsBalances } from "../derive/sharing";
import { covers } from "../records/callers";
import type { Context } from "../records/context";
import {
  type Key,
  type Link,
  type Note,
  newKey,
  type PlanChoice,
  planChoicesOf,
  type Said,
  type Tracking,
} from "../records/key";
import { canHaveBalance } from "../records/key-kinds";
import { noteStale, observedBetween, replaceObserved } from "../records/observations";
import type { Settings } from "../records/settings";
import { dropCarriedFrom } from "./carrying";
import { keepFactsInThePast } from "./clock";
import { handOverAddresses, handOverBudgets } from "./succession";
import { derive } from "./upkeep";

const MAX_IGNORED_SITES = 500;

/** Any of its keys finds an account, so an id outlasts a merge. */
function requireAccount(context: Context, id: string): Account {
  const account = accountsOf(context).find(({ keys }) => keys.some((key) => key.id === id));
  if (!account) throw new UserError("There is no such account. It may have been deleted.");
  return account;
}

/** For an event that names an account, which is then the one that a report would show. */
const onAccount =
  <Fields>(change: (context: Context, account: Account, fields: Fields) => unknown) =>
  async (context: Context, fields: Fields & { account: string }) => {
    await derive(context);
    await change(context, requireAccount(context, fields.account), fields);
  };

function requireOwnBalance(account: Account): void {
  if (!canHaveBalance(account)) throw new UserError("This entry gathers many keys, so it has no balance of its own.");
}

/** A smaller plan is taken to put a slip right, and so is a return to the plan that such a choice had replaced. */
function seemsCorrection(provider: Provider, choices: readonly PlanChoice[], planId: string | null): boolean {
  const [last, beforeLast] = choices.toReversed();
  const creditsOf = (id: string | null | undefined) => planById(provider, id)?.credits ?? 0;
  return creditsOf(planId) < creditsOf(last?.plan) || (last?.corrected === true && beforeLast?.plan === planId);
}

function setPlan({ store, providers, now }: Context, account: Account, given: Omit<PlanChoice, "at">) {
  const provider = providers.get(account.provider) as Provider;
  if (!provider.plans) throw new UserError(`${provider.name} has no plans to choose from.`);
  if (given.plan !== null && !planById(provider, given.plan)) {
    throw new UserError(`The plan must be one of: ${provider.plans.map(({ id }) => id).join(", ")}.`);
  }
  requireOwnBalance(account);
  const [key] = account.keys;
  const choices = planChoicesOf(account.keys);
  const last = choices.at(-1);
  const choice = {
    at: Math.max(now, (last?.at ?? 0) + 1),
    plan: given.plan,
    yearly: given.yearly ?? last?.yearly,
    corrected: (given.corrected ?? seemsCorrection(provider, choices, given.plan)) || undefined,
    isFromRelay: given.isFromRelay,
  };
  store.put("keys", { ...key, plans: [...key.plans, choice] });
}

async function typeBalance(context: Context, account: Account, { credits }: { credits: number }) {
  const { store, newId, now } = context;
  requireOwnBalance(account);
  const at = now + (await keepFactsInThePast(context));
  const key = store.peek("keys", account.id) as Key;
  const typed = [...key.typed, { id: newId(), at, credits }];
  store.put("keys", { ...key, typed, lastSeenAt: Math.max(key.lastSeenAt, at) });
  noteStale(store, { provider: key.provider, keyId: key.id }, at);
}

function removeBalance({ store }: Context, { keys }: Account, { balance }: { balance: string }) {
  const key = keys.find(({ typed }) => typed.some(({ id }) => id === balance));
  const slip = key?.typed.find(({ id }) => id === balance);
  if (!key || !slip) throw new UserError("There is no such typed balance.");
  store.put("keys", { ...key, typed: key.typed.with(key.typed.indexOf(slip), { ...slip, removed: true }) });
  noteStale(store, { provider: key.provider, keyId: key.id }, slip.at);
  dropCarriedFrom(store, slip.at);
}

/** The first key alone decides these, so undoing a merge can leave the others theirs. */
const OF_FIRST_KEY = ["name", "usdPer1000", "lowBalanceCredits"];

/** Undefined clears a setting. */
function updateAccount({ store }: Context, { keys }: Account, { changes }: { changes: Said }) {
  const forAll = Object.entries(changes).filter(([name, value]) => value === undefined || !OF_FIRST_KEY.includes(name));
  for (const [index, key] of keys.entries()) {
    store.put("keys", { ...key, said: { ...key.said, ...(index === 0 ? changes : Object.fromEntries(forAll)) } });
  }
}

function link({ store, now }: Context, id: string, keyId: string, kind: Link["kind"]): void {
  const key = store.peek("keys", id) as Key;
  store.put("keys", { ...key, links: [...key.links.filter((each) => each.keyId !== keyId), { keyId, at: now, kind }] });
}

/** The ids of the other accounts on its balance. */
const sharersOf = (context: Context, account: Account) =>
  poolsOf(accountsOf(context))
    .map((pool) => pool.map(({ id }) => id))
    .flatMap((ids) => (ids.includes(account.id) ? ids.filter((id) => id !== account.id) : []));

/** Why the balances say that these are two accounts, if they do. */
async function objectionTo(context: Context, account: Account, into: Account): Promise<string | undefined> {
  const first = accountLabel(account);
  const second = accountLabel(into);
  if (account.keys.some((a) => into.keys.some((b) => areOfTwoOrganizations(a, b)))) {
    return `${first} and ${second} belong to different organizations.`;
  }
  if (sharersOf(context, account).includes(into.id)) return undefined;

  const timeline = async ({ keys }: Account) => timelineOf(await daysOf(context, keys), typedAsBalances(keys));
  const a = await timeline(account);
  const b = await timeline(into);
  if (differByBalances(a, b)) {
    return `${first} and ${second} have different balances: each stays where it was while the other is used.`;
  }
  const jump = suspectJump(a, b);
  return (
    jump &&
    `${first} had ${formatCredits(jump.first)} credits left and ${second} had ${formatCredits(jump.second)}, within an hour. If they do share a balance, check it with each key and try again.`
  );
}

async function merge(context: Context, account: Account, given: { into: string }) {
  const into = requireAccount(context, given.into);
  if (account.id === into.id) throw new UserError("Choose two different accounts.");
  if (account.provider !== into.provider) throw new UserError("Only accounts of one provider can be merged.");
  for (const each of [account, into]) requireOwnBalance(each);
  const objection = await objectionTo(context, account, into);
  if (objection) throw new UserError(`Not merged. ${objection}`);
  link(context, account.id, into.id, "merged");
}

function undoMerge(context: Context, { keyId }: { keyId: string }) {
  const merges = context.store.peek("keys", keyId)?.links.filter(({ kind }) => kind === "merged") ?? [];
  if (merges.length === 0) throw new UserError("That key is not merged with another.");
  for (const merged of merges) link(context, keyId, merged.keyId, "undone");
}

function keepSeparate(context: Context, account: Account) {
  for (const id of sharersOf(context, account)) link(context, account.id, id, "separate");
}

async function deleteAccount(context: Context, { keys, provider }: Account) {
  const { store } = context;
  const isOwn = ({ keyId }: { keyId: string }) => keys.some(({ id }) => id === keyId);
  const days = await daysOf(context, keys, 0);
  for (const { id } of days) store.delete("days", id);
  const firstAt = lowest(days, ({ day }) => day * DAY_MS);
  for (const seen of (await observedBetween(store, firstAt)).filter(isOwn)) replaceObserved(context, seen);
  for (const { id } of (await store.between("jobs", 0)).filter(isOwn)) store.delete("jobs", id);
  for (const { id, json } of await store.between("aside", 0)) {
    if (keys.some((key) => json.includes(key.id))) store.delete("aside", id);
  }
  for (const { id, typed } of keys) {
    for (const { at } of typed) noteStale(store, { provider, keyId: id }, at);
    store.delete("keys", id);
    store.delete("tracking", id);
  }
  const others = <Item extends { keyId: string }>(items: Item[]) => items.filter((item) => !isOwn(item));
  for (const key of store.inMemory("keys").filter(({ links, sharing }) => [...links, ...sharing].some(isOwn))) {
    store.put("keys", { ...key, links: others(key.links), sharing: others(key.sharing) });
  }
  noteRevision(context, 0);
}

/** Without `tracking`, the key is no longer tracked. `admit` is for a key that may not have been seen yet. */
interface TrackingChange {
  keyId: string;
  tracking?: Omit<Tracking, "id">;
  /** `forAccount` is the account on whose card the user gave the key. */
  admit?: { provider: string; keyHint: string; forAccount?: string };
}

function setTracking(context: Context, { keyId, tracking, admit }: TrackingChange) {
  const { store, now } = context;
  if (admit) {
    if (!store.peek("keys", keyId)) store.put("keys", { ...newKey(admit.provider, keyId, now), hint: admit.keyHint });
    updateAccount(context, requireAccount(context, keyId), { changes: { keepNextKey: undefined } });
  }
  if (!store.peek("keys", keyId)) throw new UserError("There is no such key.");
  if (tracking) store.put("tracking", { ...tracking, id: keyId });
  else store.delete("tracking", keyId);
  if (admit) handOverAddresses(context, keyId, admit.forAccount);
  handOverBudgets(context, [{ keyId, forAccount: admit?.forAccount }]);
}

/** On every key of the account, so that neither a merge nor its undoing repeats an alert. */
function noteTold(context: Context, { notes }: { notes: Note[] }) {
  const { store } = context;
  const accounts = accountsOf(context);
  for (const { accountId, topic, told } of notes) {
    for (const listed of accounts.flatMap((account) => (account.id === accountId ? keysWithSettings(account) : []))) {
      const key = store.peek("keys", listed.id) ?? listed;
      const { [topic]: _, ...others } = key.told ?? {};
      store.put("keys", { ...key, told: told ? { ...others, [topic]: told } : others });
    }
  }
}

/** Opens or closes the time in which a site, or everything, is not counted. */
function setUnwatched({ store, now }: Context, site: string | undefined, isUnwatched: boolean): void {
  const { unwatched } = store.profile;
  const open = unwatched.find((span) => span.site === site && span.to === undefined);
  if (isUnwatched && !open) store.changeProfile({ unwatched: [...unwatched, { site, from: now }] });
  if (!isUnwatched && open) {
    store.changeProfile({ unwatched: unwatched.with(unwatched.indexOf(open), { ...open, to: now }) });
  }
}

function updateSettings(context: Context, { changes }: { changes: Partial<Omit<Settings, "ignoredSites">> }) {
  const settings = { ...context.store.profile.settings, ...changes };
  context.store.changeProfile({ settings });
  setUnwatched(context, undefined, settings.paused);
}

function ignoreSite(context: Context, { site, ignored }: { site: string; ignored: boolean }) {
  const { settings, host } = context.store.profile;
  const others = settings.ignoredSites.filter((other) => other !== site);
  if (ignored && others.length >= MAX_IGNORED_SITES) {
    throw new UserError(`At most ${MAX_IGNORED_SITES} sites can be ignored.`);
  }
  const tappedOrigins = host.tappedOrigins.filter((origin) => !ignored || !covers(site, new URL(origin).host));
  context.store.changeProfile({
    settings: { ...settings, ignoredSites: ignored ? [...others, site] : others },
    host: { ...host, tappedOrigins },
  });
  setUnwatched(context, site, ignored);
}

/** What the user has said, or has been told. */
export const USER_EVENTS = {
  "set-plan": onAccount(setPlan),
  "set-balance": onAccount(typeBalance),
  "remove-balance": onAccount(removeBalance),
  "update-account": onAccount(updateAccount),
  merge: onAccount(merge),
  "undo-merge": undoMerge,
  "keep-separate": onAccount(keepSeparate),
  "delete-account": onAccount(deleteAccount),
  "update-settings": updateSettings,
  "ignore-site": ignoreSite,
  tracking: setTracking,
  told: noteTold,
  "dismiss-set-aside": async ({ store }: Context) => store.changeProfile({ setAsideSeen: await store.count("aside") }),
};
