import type { Context } from "../../records/context";
import { canHaveBalance } from "../../records/key-kinds";
import { UserError } from "../../utilities/errors";
import { type Account, accountsOf } from "../derive/accounts";
import { derive } from "./upkeep";

/** Any of its keys finds an account, so an id outlasts a merge. */
export function requireAccount(context: Context, id: string): Account {
  const account = accountsOf(context).find(({ keys }) => keys.some((key) => key.id === id));
  if (!account) throw new UserError("There is no such account. It may have been deleted.");
  return account;
}

/** For an event that names an account, which is then the one that a report would show. */
export const onAccount =
  <Fields>(change: (context: Context, account: Account, fields: Fields) => unknown) =>
  async (context: Context, fields: Fields & { account: string }) => {
    await derive(context);
    await change(context, requireAccount(context, fields.account), fields);
  };

export function requireOwnBalance(account: Account): void {
  if (!canHaveBalance(account)) throw new UserError("This entry gathers many keys, so it has no balance of its own.");
}
