import { type Context, knownKeys } from "../../records/context";
import { type Key, newKey, type Said } from "../../records/key";
import { canHaveBalance, type KeyKind, kindOf, sharedKeyId } from "../../records/key-kinds";
import { byId, groupBy, highest, lowest } from "../../utilities/lists";
import { SHARED_LABELS } from "../../words/account";

/** A grouping of keys. Nothing of it is stored, so merging and its undoing change only a link on a key. */
export interface Account {
  /** That of its first key. */
  id: string;
  provider: string;
  kind: KeyKind;
  keys: [Key, ...Key[]];
  firstSeenAt: number;
}

export const isRejected = ({ id, refused, worked }: Key) => kindOf(id) === "key" && !!refused && !worked;

export const areOfTwoOrganizations = (some: readonly Key[], others: readonly Key[]) =>
  some.some((a) => others.some((b) => a.organization && b.organization && a.organization.id !== b.organization.id));

/** When the user last said that these keys do not share those keys' balance. Minus infinity if they have not. */
export function keptApartAt(some: readonly Key[], others: readonly Key[]): number {
  const linksFrom = (keys: readonly Key[], to: readonly Key[]) =>
    keys.flatMap(({ links }) => links.filter(({ keyId }) => to.some(({ id }) => id === keyId)));
  const links = [...linksFrom(some, others), ...linksFrom(others, some)];
  return highest(links, ({ kind, at }) => (kind === "separate" ? at : undefined));
}

const oldestFirst = (a: { id: string; firstSeenAt: number }, b: typeof a) =>
  a.firstSeenAt - b.firstSeenAt || byId(a, b);

/** Joins the group of each merge's `id` onto that of its `keyId`, unless the provider or a later word of the user's parts them. */
function join(groups: Key[][], merges: { id: string; keyId: string; at: number }[]): Key[][] {
  const groupOf = new Map(groups.flatMap((group) => group.map(({ id }) => [id, group])));
  for (const { id, keyId, at } of merges) {
    const group = groupOf.get(id);
    const into = groupOf.get(keyId);
    if (!group || !into || group === into) continue;
    if (areOfTwoOrganizations(group, into) || keptApartAt(group, into) > at) continue;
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

/** Keys of one organization are one account, and so are those that the user merged. */
export function accountsOf(context: Context): Account[] {
  const all = knownKeys(context).sort(oldestFirst);
  const keys = all.filter((key) => !isRejected(key) && kindOf(key.id) !== "rejected");
  const organizations = groupBy(keys, ({ id, provider, organization }) =>
    organization && canHaveBalance({ kind: kindOf(id) }) ? `${provider} ${organization.id}` : id,
  );
  const merges = keys
    .flatMap(({ id, links }) => links.filter(({ kind }) => kind === "merged").map((link) => ({ id, ...link })))
    .sort((a, b) => a.at - b.at);
  const groups = join([...organizations.values()], merges);

  for (const provider of context.providers.keys()) {
    const id = sharedKeyId(provider, "rejected");
    const standIn = context.store.peek("keys", id) ?? newKey(provider, id, context.now);
    groups.push([standIn, ...all.filter((key) => key.provider === provider && isRejected(key))]);
  }
  return groups.flatMap(toAccount).sort(oldestFirst);
}

/** The keys that hold what is said of an account. Rejected ones have a stand-in, since each may yet work and leave. */
export const keysWithSettings = ({ kind, keys }: Account) => (kind === "rejected" ? keys.slice(0, 1) : keys);

/** The first key with a name or a figure gives it. */
export const firstSaid = <Name extends keyof Said>(account: Account, name: Name) =>
  keysWithSettings(account).find(({ said }) => said[name] !== undefined)?.said[name] ?? null;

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
