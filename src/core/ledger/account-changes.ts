import { providerById } from "../../providers/registry";
import type { Account } from "../records/account";
import { canHaveBalance } from "../report/account-identity";
import { mayHaveHardCap, planById } from "../report/period";
import { UserError } from "../user-error";
import type { Ledger } from "./ledger";
import { ofKey } from "./storage";

export function requireAccount(ledger: Ledger, id: string): Account {
  const account = ledger.accounts.byId(id);
  if (!account) throw new UserError("There is no such account. It may have been merged or deleted.");
  return account;
}

export function requireOwnBalance(account: Account): void {
  if (!canHaveBalance(account)) throw new UserError("This entry gathers many keys, so it has no balance of its own.");
}

/** What the user or the provider has said of `source`, where `target` has no word of its own. */
export function fillDetails(target: Account, source: Account): void {
  target.firstSeenAt = Math.min(target.firstSeenAt, source.firstSeenAt);
  target.lastCallAt = Math.max(target.lastCallAt ?? 0, source.lastCallAt ?? 0) || undefined;
  target.organizationId ??= source.organizationId;
  target.rateCap ??= source.rateCap;
  target.concurrencyCap ??= source.concurrencyCap;
  target.runs ??= source.runs;
  target.name ??= source.name;
  target.plan ??= source.plan;
  target.usdPer1000 ??= source.usdPer1000;
  target.dailyBudget ??= source.dailyBudget;
  target.lowBalanceCredits ??= source.lowBalanceCredits;
  if (source.separateFrom) target.separateFrom = [...new Set([...(target.separateFrom ?? []), ...source.separateFrom])];
  target.alerted = { ...source.alerted, ...target.alerted };
}

export async function mergeAccounts(ledger: Ledger, source: Account, target: Account): Promise<void> {
  if (source === target) throw new UserError("Choose two different accounts.");
  if (source.provider !== target.provider) throw new UserError("Only accounts of one provider can be merged.");
  for (const account of [source, target]) requireOwnBalance(account);

  const { accounts, balances } = ledger;
  const pools = new Set([...accounts.poolOf(source), ...accounts.poolOf(target)]);
  const marks = await balances.takeMarks(pools);
  fillDetails(target, source);
  target.keys.push(...source.keys);
  if (source.kind === "key") target.kind = "key";
  for (const account of pools) {
    account.sharesBalanceWith = account === target ? undefined : target.id;
    account.replayFrom = undefined;
    accounts.save(account);
  }
  accounts.save(target);
  accounts.remove(source);
  await balances.rebuild(target, marks, ledger.steady(ledger.now()));
}

/** Keys of one organization draw on one balance, so they are one account. A sign-in keeps its first organization. */
export async function joinOrganization(ledger: Ledger, account: Account, organizationId: string): Promise<void> {
  if (!canHaveBalance(account) || account.organizationId !== undefined) return;
  const colleague = ledger.accounts
    .all()
    .find((other) => other.provider === account.provider && other.organizationId === organizationId);
  account.organizationId = organizationId;
  ledger.accounts.save(account);
  if (colleague) await mergeAccounts(ledger, account, colleague);
}

export async function keepSeparate(ledger: Ledger, account: Account): Promise<void> {
  const pool = ledger.accounts.poolOf(account);
  const [holder] = pool;
  const leaving = account === holder ? pool.slice(1) : [account];
  if (leaving.length === 0) return;
  const marks = await ledger.balances.takeMarks([holder]);
  const now = ledger.steady(ledger.now());
  for (const other of leaving) {
    other.sharesBalanceWith = undefined;
    other.separateFrom = [...(other.separateFrom ?? []), holder.id];
    ledger.accounts.save(other);
    await ledger.balances.rebuild(other, [], now);
  }
  await ledger.balances.rebuild(holder, marks, now);
}

export async function deleteAccount(ledger: Ledger, account: Account): Promise<void> {
  const { store } = ledger;
  await keepSeparate(ledger, account);
  await ledger.balances.takeMarks([account]);
  const keyIds = account.keys.map(({ id }) => id);
  for (const { id, keyId } of await store.query("totals")) if (keyIds.includes(keyId)) store.delete("totals", id);
  for (const keyId of keyIds) {
    for (const table of ["calls", "readings", "incidents"] as const) {
      for (const { id } of await store.query(table, ofKey(keyId))) store.delete(table, id);
    }
    store.delete("secrets", keyId);
  }
  ledger.accounts.remove(account);
  for (const other of ledger.accounts.all()) {
    other.separateFrom &&= other.separateFrom.filter((id) => !keyIds.includes(id));
    ledger.accounts.save(other);
  }
  await ledger.load();
}

export function setPlan(ledger: Ledger, account: Account, planId: string): void {
  const provider = providerById(account.provider);
  if (!provider.plans) throw new UserError(`${provider.name} has no plans to choose from.`);
  if (!planById(provider, planId)) {
    throw new UserError(`The plan must be one of: ${provider.plans.map(({ id }) => id).join(", ")}.`);
  }
  requireOwnBalance(account);

  const liftsCap = mayHaveHardCap(provider, account.plan) && !mayHaveHardCap(provider, planId);
  for (const incident of ledger.incidents.of(account)) {
    if (liftsCap && incident.cause === "out-of-credits") ledger.incidents.save({ ...incident, cleared: true });
  }
  account.plan = planId;
  ledger.accounts.save(account);
}
