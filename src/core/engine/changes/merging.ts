import type { Provider } from "../../providers/provider";
import type { Context } from "../../records/context";
import type { Key, Link } from "../../records/key";
import { UserError } from "../../utilities/errors";
import { highest } from "../../utilities/lists";
import { formatCredits } from "../../words/units";
import { type Account, accountLabel, areOfTwoOrganizations } from "../derive/accounts";
import { daysOf } from "../derive/balances";
import { cyclesOf } from "../derive/cycles";
import { areFarApart, shownBy } from "../derive/sharing";
import { isDead } from "../derive/succession";
import { onAccount, requireAccount, requireOwnBalance } from "./on-account";

/** The latest word on two accounts holds, so it is dated after every other. */
function link({ store, now }: Context, id: string, keyId: string, kind: Link["kind"]): void {
  const key = store.peek("keys", id) as Key;
  const earlier = store.inMemory("keys").flatMap(({ links }) => links);
  const at = Math.max(now, highest(earlier, (each) => each.at) + 1);
  store.put("keys", { ...key, links: [...key.links.filter((each) => each.keyId !== keyId), { keyId, at, kind }] });
}

function requirePair(context: Context, account: Account, otherId: string): Account {
  const other = requireAccount(context, otherId);
  if (account.id === other.id) throw new UserError("Those are one account already. Choose two different ones.");
  if (account.provider !== other.provider) throw new UserError("Only accounts of one provider can share a balance.");
  for (const each of [account, other]) requireOwnBalance(each);
  return other;
}

/** Why these cannot be one account, if they cannot. */
async function objectionTo(context: Context, account: Account, into: Account): Promise<string | undefined> {
  const [first, second] = [account, into].map(accountLabel);
  if (areOfTwoOrganizations(account.keys, into.keys)) {
    return `${first} and ${second} belong to different organizations.`;
  }
  // A revoked key cannot be checked again, and the balance may have moved any distance before the new one saw it.
  if ([account, into].some(({ keys }) => keys.every((key) => isDead(context, key)))) return undefined;
  const provider = context.providers.get(account.provider) as Provider;
  const shown = async (each: Account) =>
    shownBy(context, each, cyclesOf(provider, each.keys), await daysOf(context, each.keys));
  const a = await shown(account);
  const b = await shown(into);
  if (!areFarApart(a, b)) return undefined;
  const figures = `${first} had ${formatCredits(a.left)} credits left and ${second} had ${formatCredits(b.left)}`;
  return `${figures}, so their balances differ. If they do share one, check it with each key and try again.`;
}

async function merge(context: Context, account: Account, given: { into: string }) {
  const into = requirePair(context, account, given.into);
  const objection = await objectionTo(context, account, into);
  if (objection) throw new UserError(`Not merged. ${objection}`);
  link(context, account.id, into.id, "merged");
}

function undoMerge(context: Context, { keyId }: { keyId: string }) {
  const merges = context.store.peek("keys", keyId)?.links.filter(({ kind }) => kind === "merged") ?? [];
  if (merges.length === 0) throw new UserError("That key is not merged with another.");
  for (const merged of merges) link(context, keyId, merged.keyId, "undone");
}

/** Two keys that the user had merged part again, since this is the later word. */
function keepApart(context: Context, account: Account, given: { account: string; other: string }) {
  const other = requireAccount(context, given.other);
  if (other.id !== account.id) requirePair(context, account, given.other);
  link(context, given.account, given.other, "separate");
  if (requireAccount(context, given.account).id === requireAccount(context, given.other).id) {
    throw new UserError("Those are one key, or keys that the provider says are of one organization.");
  }
}

/** What the user has said of whether two accounts draw on one balance. */
export const MERGING_EVENTS = {
  merge: onAccount(merge),
  "undo-merge": undoMerge,
  "keep-apart": onAccount(keepApart),
};
