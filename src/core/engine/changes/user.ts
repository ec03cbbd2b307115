import type { Provider } from "../../providers/provider";
import { planById } from "../../providers/provider";
import { covers } from "../../records/callers";
import type { Context } from "../../records/context";
import {
  type Key,
  type Note,
  newKey,
  type PlanChoice,
  planChoicesOf,
  type Said,
  type Tracking,
  type TypedBalance,
  typedBalancesOf,
} from "../../records/key";
import { noteStale, observedBetween, replaceObserved } from "../../records/observations";
import type { Settings } from "../../records/settings";
import { UserError } from "../../utilities/errors";
import { lowest } from "../../utilities/lists";
import { DAY_MS, MINUTE_MS } from "../../utilities/time";
import { type Account, accountsOf, keysWithSettings } from "../derive/accounts";
import { daysOf } from "../derive/balances";
import { noteRevision } from "../derive/caches";
import { dropCarriedFrom } from "./carrying";
import { keepFactsInThePast } from "./clock";
import { onAccount, requireAccount, requireOwnBalance } from "./on-account";
import { handOverAddresses, handOverBudgets } from "./succession";

const MAX_IGNORED_SITES = 500;
/** A mistyped balance would pass for spend or a top-up, so any figure this soon after it takes its place. */
const CORRECTABLE_FOR_MS = 5 * MINUTE_MS;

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

function removeTyped({ store }: Context, { keys }: Account, { id, at }: TypedBalance): void {
  const key = store.peek("keys", keys.find(({ typed }) => typed.some((each) => each.id === id))?.id ?? "") as Key;
  store.put("keys", { ...key, typed: key.typed.map((each) => (each.id === id ? { ...each, removed: true } : each)) });
  noteStale(store, { provider: key.provider, keyId: key.id }, at);
  dropCarriedFrom(store, at);
}

function removeJustTyped(context: Context, account: Account): void {
  const last = typedBalancesOf(account.keys).at(-1);
  if (last && context.now - last.at < CORRECTABLE_FOR_MS) removeTyped(context, account, last);
}

async function typeBalance(context: Context, account: Account, { credits }: { credits: number }) {
  const { store, newId, now } = context;
  requireOwnBalance(account);
  removeJustTyped(context, account);
  const at = now + (await keepFactsInThePast(context));
  const key = store.peek("keys", account.id) as Key;
  const typed = [...key.typed, { id: newId(), at, credits }];
  store.put("keys", { ...key, typed, lastSeenAt: Math.max(key.lastSeenAt, at) });
  noteStale(store, { provider: key.provider, keyId: key.id }, at);
}

function removeBalance(context: Context, account: Account, { balance }: { balance: string }) {
  const slip = account.keys.flatMap(({ typed }) => typed).find(({ id }) => id === balance);
  if (!slip) throw new UserError("There is no such typed balance.");
  removeTyped(context, account, slip);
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
  for (const key of store.inMemory("keys").filter(({ links }) => links.some(isOwn))) {
    store.put("keys", { ...key, links: key.links.filter((link) => !isOwn(link)) });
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
    const noted = ({ [topic]: _, ...others }: Key["told"] = {}) => (told ? { ...others, [topic]: told } : others);
    if (accountId === undefined) store.changeProfile({ told: noted(store.profile.told) });
    for (const listed of accounts.flatMap((account) => (account.id === accountId ? keysWithSettings(account) : []))) {
      const key = store.peek("keys", listed.id) ?? listed;
      store.put("keys", { ...key, told: noted(key.told) });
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

export function ignoreSite(context: Context, { site, ignored }: { site: string; ignored: boolean }) {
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

/** Ignoring goes by the caller, so it would do nothing for an API's host. An API of the user's own may share its pages' host. */
function refuseApiHost({ store, providers }: Context, site: string): void {
  const api = [...providers.values()].find(({ origin }) => new URL(origin).host === site);
  const hasCalled = store.inMemory("days").some(({ lines }) => lines.some((line) => line.site === site));
  if (!api || (api.kind === "defined" && hasCalled)) return;
  const remedy = api.kind ? "stop watching it under More APIs" : "hide or mute its account";
  throw new UserError(`That is ${api.name}'s API. Enter the site or script that calls it, or ${remedy}.`);
}

/** What the user has said, or has been told. */
export const USER_EVENTS = {
  "set-plan": onAccount(setPlan),
  "set-balance": onAccount(typeBalance),
  "remove-balance": onAccount(removeBalance),
  "remove-just-typed": onAccount(removeJustTyped),
  "update-account": onAccount(updateAccount),
  "delete-account": onAccount(deleteAccount),
  "update-settings": updateSettings,
  "ignore-site"(context: Context, change: { site: string; ignored: boolean }) {
    if (change.ignored) refuseApiHost(context, change.site);
    ignoreSite(context, change);
  },
  tracking: setTracking,
  told: noteTold,
  "dismiss-set-aside": async ({ store }: Context) => store.changeProfile({ setAsideSeen: await store.count("aside") }),
};
