import { type Account, accountsOf } from "../derive/accounts";
import { joinedSettings } from "../derive/joined-settings";
import { isDead, successorOf } from "../derive/succession";
import type { Context } from "../records/context";
import type { Key } from "../records/key";
import { kindOf } from "../records/key-kinds";
import { giveAddressKey } from "./addresses";

// What a rotated key hands on to the key that takes its place.

/** An own address goes with the key that the user gives for it, or that takes the place of its refused one. */
export function handOverAddresses(context: Context, keyId: string, forAccount: string | undefined): void {
  const accounts = accountsOf(context);
  const holds = (account: Account | undefined, id: string | undefined) => account?.keys.some((key) => key.id === id);
  const owner = accounts.find((account) => holds(account, keyId));
  for (const account of accounts.filter((each) => each !== owner && each.provider === owner?.provider)) {
    if (!holds(account, forAccount) && successorOf(context, account, accounts) !== owner) continue;
    for (const key of account.keys) if (kindOf(key.id) === "address") giveAddressKey(context, key, keyId);
  }
}

const settingsOf = ({ keys }: Account) => joinedSettings(keys.map(({ said }) => said));

/** A budget and its stop go to a new key that has none. That happens once, so that the user can then change them. */
export function handOverBudgets(context: Context): void {
  const { store } = context;
  const isWaiting = (key: Key) => key.said.dailyBudget !== undefined && !key.hasHandedOver && isDead(context, key);
  if (!store.inMemory("keys").some(isWaiting)) return;
  const accounts = accountsOf(context);
  for (const account of accounts.filter(({ keys }) => keys.some(isWaiting))) {
    const successor = successorOf(context, account, accounts);
    if (!successor) continue;
    for (const key of account.keys) store.put("keys", { ...key, hasHandedOver: true });
    const { dailyBudget, stopAtBudget } = settingsOf(account);
    if (dailyBudget === null || settingsOf(successor).dailyBudget !== null) continue;
    for (const key of successor.keys) store.put("keys", { ...key, said: { ...key.said, dailyBudget, stopAtBudget } });
  }
}
