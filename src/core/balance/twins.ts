import type { Accounts } from "../ledger/accounts";
import type { Account } from "../records/account";
import type { Mark } from "../records/balance";
import { canHaveBalance } from "../report/account-identity";
import { MINUTE_MS } from "../time";
import type { MarkBook } from "./mark-book";

const SAME_READING_MS = 10 * MINUTE_MS;
/** Each try is a sweep, so only the accounts with the nearest balances get one. */
const MAX_CANDIDATES = 5;

/** Whether a fall vanishes once these accounts' calls and balances are taken as the holder's own. */
type Explains = (others: Account[]) => Promise<boolean>;

function mayShare(a: Account, b: Account): boolean {
  const declines = (one: Account, other: Account) => other.keys.some(({ id }) => one.separateFrom?.includes(id));
  const knownToDiffer = a.organizationId !== undefined && b.organizationId !== undefined;
  return a.provider === b.provider && !declines(a, b) && !declines(b, a) && !knownToDiffer;
}

/** Keys on one balance each see the others' calls as spend elsewhere. Gives the accounts that account for `fall` so. */
export async function findTwins(accounts: Accounts, book: MarkBook, holder: Account, fall: Mark, explains: Explains) {
  const mayPool = (group: Account[]) =>
    group.flatMap((each) => accounts.poolOf(each)).every((a, at, all) => all.slice(0, at).every((b) => mayShare(a, b)));
  const others = accounts
    .all()
    .filter((other) => other !== holder && canHaveBalance(other) && mayShare(holder, other))
    .flatMap((account) =>
      book
        .recent(account.id)
        .slice(-1)
        .map((mark) => ({ account, mark })),
    )
    .sort((a, b) => Math.abs(a.mark.seen - fall.seen) - Math.abs(b.mark.seen - fall.seen));

  const fellToSame = ({ elsewhere, seen, seenAt }: Mark) =>
    elsewhere && seen > 0 && seen === fall.seen && Math.abs(seenAt - fall.seenAt) < SAME_READING_MS;
  const same = others.find(({ account, mark }) => fellToSame(mark) && mayPool([holder, account]));
  if (same) return [same.account];

  const active = others
    .filter(({ mark }) => mark.seenAt >= (fall.elsewhereFrom ?? fall.at))
    .slice(0, MAX_CANDIDATES)
    .map(({ account }) => account);
  const alone = active.map((account) => [account]);
  const together = active.slice(1).map((_, index) => active.slice(0, index + 2));
  for (const group of [...alone, ...together]) {
    if (mayPool([holder, ...group]) && (await explains(group))) return group;
  }
  return [];
}
