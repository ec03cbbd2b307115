import type { Context } from "../../records/context";
import type { Key } from "../../records/key";
import { kindOf } from "../../records/key-kinds";
import { type Account, accountsOf } from "../derive/accounts";
import { joinedSettings } from "../derive/joined-settings";
import { isDead, successorOf, successorsOf } from "../derive/succession";
import { giveAddressKey } from "./addresses";

// What a rotated key hands on to the key that takes its place.

const holds = ({ keys }: Account, id: string | undefined) => keys.some((key) => key.id === id);

/** An own address goes with the key that the user gives for it, or that takes the place of its refused one. */
export function handOverAddresses(context: Context, keyId: string, forAccount: string | undefined): void {
  const accounts = accountsOf(context);
  const owner = accounts.find((account) => holds(account, keyId));
  for (const account of accounts.filter((each) => each !== owner && each.provider === owner?.provider)) {
    if (!holds(account, forAccount) && successorOf(context, account, accounts) !== owner) continue;
    for (const key of account.keys) if (kindOf(key.id) === "address") giveAddressKey(context, key, keyId);
  }
}

const settingsOf = ({ keys }: Account) => joinedSettings(keys.map(({ said }) => said));

/** A call with a key, or with `forAccount` the user's giving it on that account's card. */
interface Use {
  keyId: string;
  site?: string | null;
  forAccount?: string;
}

/** The sites and scripts that have lately called with it. */
function callersOf({ store }: Context, account: Account): Set<string | null | undefined> {
  const days = store.inMemory("days").filter(({ keyId }) => holds(account, keyId));
  const calls = store.inMemory("calls").filter(({ keyId }) => holds(account, keyId));
  return new Set([...days.flatMap(({ lines }) => lines), ...calls].map(({ site }) => site));
}

/**
 * A budget and its stop go to a new key that has none. Any new key could be another account's, whose pages must not be
 * stopped, so it takes a use in the old key's place. That happens once, so that the user can then change them.
 */
export function handOverBudgets(context: Context, uses: readonly Use[]): void {
  const { store } = context;
  const isWaiting = (key: Key) => key.said.dailyBudget !== undefined && !key.handedOverTo && isDead(context, key);
  if (!store.inMemory("keys").some(isWaiting)) return;
  const accounts = accountsOf(context);
  for (const account of accounts.filter(({ keys }) => keys.some(isWaiting))) {
    const callers = callersOf(context, account);
    const inItsPlace = uses.filter(({ site, forAccount }) => callers.has(site) || holds(account, forAccount));
    const successor = successorsOf(context, account, accounts).find((other) =>
      inItsPlace.some(({ keyId }) => holds(other, keyId)),
    );
    if (!successor) continue;
    for (const key of account.keys) store.put("keys", { ...key, handedOverTo: successor.id });
    const { dailyBudget, stopAtBudget } = settingsOf(account);
    if (dailyBudget === null || settingsOf(successor).dailyBudget !== null) continue;
    for (const key of successor.keys) store.put("keys", { ...key, said: { ...key.said, dailyBudget, stopAtBudget } });
  }
}
