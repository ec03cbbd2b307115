import { byId, groupBy, lowest } from "../../utilities/lists";
import { type Context, knownKeys } from "../records/context";
import { type Key, newKey, type Said } from "../records/key";
import { canHaveBalance, type KeyKind, kindOf, sharedKeyId } from "../records/key-kinds";
import { areShared } from "./sharing";

/** A grouping of keys. Nothing of it is stored, so merging and its undoing change only a link on a key. */
export interface Account {
  /** That of its first key. */
  id: string;
  provider: string;
  kind: KeyKind;
  keys: [Key, ...Key[]];
  firstSeenAt: number;
}

/** The accounts that draw on one balance. Its spend elsewhere is shown with the first. */
export type Pool = [Account, ...Account[]];

export const isRejected = ({ id, refused, worked }: Key) => kindOf(id) === "key" && !!refused && !worked;

export const keysOf = (accounts: readonly Account[]) => accounts.flatMap(({ keys }) => keys);

export const areOfTwoOrganizations = (a: Key, b: Key) =>
  !!a.organization && !!b.organization && a.organization.id !== b.organization.id;

const areKnownToDiffer = (a: Key, b: Key) => areOfTwoOrganizations(a, b) || areShared(a, b) === false;

const wasKeptSeparate = (a: Key, b: Key) => a.links.some(({ keyId, kind }) => keyId === b.id && kind === "separate");

const oldestFirst = (a: { id: string; firstSeenAt: number }, b: typeof a) =>
  a.firstSeenAt - b.firstSeenAt || byId(a, b);

/** Joins the group of each pair's `id` onto that of its `keyId`, unless that would join keys that must be apart. */
function join(
  groups: Key[][],
  pairs: { id: string; keyId: string }[],
  mustBeApart: (a: Key, b: Key) => boolean,
): Key[][] {
  const groupOf = new Map(groups.flatMap((group) => group.map(({ id }) => [id, group])));
  for (const { id, keyId } of pairs) {
    const group = groupOf.get(id);
    const into = groupOf.get(keyId);
    if (!group || !into || group === into || group.some((a) => into.some((b) => mustBeApart(a, b)))) continue;
    for (const key of group) groupOf.set(key.id, into);
    into.push(...group.splice(0));
  }
  return groups.filter(({ length }) => length > 0);
}

function toAccount(keys: Key[]): Account[] {
  const [first, ...others] = keys;
  if (!first) return [];
  const ownKind = kindOf(first.id);
  const kind = ownKind !== "rejected" && others.some(({ id }) => kindOf(id) === "key") ? "key" : ownKind;
  // The stand-in for rejected keys is first seen when something is said of it, which is no call.
  const dated = keys.filter(({ lastCallAt }) => kind !== "rejected" || lastCallAt);
  if (dated.length === 0) return [];
  const firstSeenAt = lowest(dated, (key) => key.firstSeenAt);
  return [{ id: first.id, provider: first.provider, kind, keys: [first, ...others], firstSeenAt }];
}

/** Keys of one organization are one account, and so are those that the user merged, unless their balances differ. */
export function accountsOf(context: Context): Account[] {
  const all = knownKeys(context).sort(oldestFirst);
  const keys = all.filter((key) => !isRejected(key) && kindOf(key.id) !== "rejected");
  const organizations = groupBy(keys, ({ id, provider, organization }) =>
    organization && canHaveBalance({ kind: kindOf(id) }) ? `${provider} ${organization.id}` : id,
  );
  const merges = keys
    .flatMap(({ id, links }) => links.filter(({ kind }) => kind === "merged").map((link) => ({ id, ...link })))
    .sort((a, b) => a.at - b.at);
  const groups = join([...organizations.values()], merges, areKnownToDiffer);

  for (const provider of context.providers.keys()) {
    const id = sharedKeyId(provider, "rejected");
    const standIn = context.store.peek("keys", id) ?? newKey(provider, id, context.now);
    groups.push([standIn, ...all.filter((key) => key.provider === provider && isRejected(key))]);
  }
  return groups.flatMap(toAccount).sort(oldestFirst);
}

export function poolsOf(accounts: readonly Account[]): Pool[] {
  const members = accounts.filter(canHaveBalance);
  const shared = keysOf(members).flatMap(({ id, sharing }) =>
    sharing.filter(({ shared }) => shared).map(({ keyId }) => ({ id, keyId })),
  );
  const mustBeApart = (a: Key, b: Key) => areKnownToDiffer(a, b) || wasKeptSeparate(a, b) || wasKeptSeparate(b, a);
  const apart = members.map(({ keys }) => [...keys]);
  const groups = join(apart, shared, mustBeApart);
  const groupOf = new Map(groups.flatMap((group) => group.map(({ id }) => [id, group])));
  return [...groupBy(members, ({ id }) => groupOf.get(id)).values()];
}

/** The keys that hold what is said of an account. Rejected ones have a stand-in, since each may yet work and leave. */
export const keysWithSettings = ({ kind, keys }: Account) => (kind === "rejected" ? keys.slice(0, 1) : keys);

/** The first key with a name or a figure gives it. */
export const firstSaid = <Name extends keyof Said>(account: Account, name: Name) =>
  keysWithSettings(account).find(({ said }) => said[name] !== undefined)?.said[name] ?? null;

const SHARED_LABELS = { "signed-in": "Signed in", rejected: "Rejected keys", other: "Other keys" };

export const keyHintsOf = ({ kind, keys }: Account) =>
  kind === "rejected" ? [] : keys.map(({ hint }) => hint).filter(Boolean);

export function accountLabel(account: Account): string {
  const name = firstSaid(account, "name");
  if (name) return name;
  if (account.kind === "key") {
    const [first = "", ...others] = keyHintsOf(account);
    return `…${first}${others.length > 0 ? ` +${others.length}` : ""}`;
  }
  if (account.kind === "address") return account.id.replace(/^.*?\/\//, "");
  const store = /container-(\d+)$|(private)$/.exec(account.id);
  return SHARED_LABELS[account.kind] + (store ? ` (${store[2] ?? `container ${store[1]}`})` : "");
}
