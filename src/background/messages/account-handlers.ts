import { parseFigure } from "../../core/input/parse-figure";
import { deleteAccount, keepSeparate, mergeAccounts, requireAccount, setPlan } from "../../core/ledger/account-changes";
import type { Ledger } from "../../core/ledger/ledger";
import { recordTypedBalance } from "../../core/ledger/readings";
import { updateAccount } from "../../core/ledger/user-changes";
import type { Account } from "../../core/records/account";
import type { Books } from "../books";
import type { Handlers } from "./handler";

export function accountHandlers(books: Books) {
  const change = (id: string, task: (ledger: Ledger, account: Account) => Promise<void> | void) =>
    books.change((ledger) => task(ledger, requireAccount(ledger, id)));
  return {
    "set-plan": ({ account, plan }) => change(account, (ledger, found) => setPlan(ledger, found, plan)),
    "set-balance": ({ account, credits, correction }) =>
      change(account, (ledger, found) => recordTypedBalance(ledger, found, parseFigure(credits), correction)),
    "update-account": (message) => books.change((ledger) => updateAccount(ledger, message)),
    merge: ({ account, into }) =>
      change(account, (ledger, found) => mergeAccounts(ledger, found, requireAccount(ledger, into))),
    "keep-separate": ({ account }) => change(account, keepSeparate),
    "delete-account": ({ account }) => change(account, deleteAccount),
  } satisfies Partial<Handlers>;
}
