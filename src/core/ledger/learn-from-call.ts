import { providerById } from "../../providers/registry";
import { isSuccess } from "../call/outcome";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import { canHaveBalance } from "../report/account-identity";

/** Caps change with the plan, up or down, so the latest word stands. `at` is on the steady clock. */
function learnCaps(account: Account, { rateLimit, refusal, provider }: Call, at: number): void {
  if (!canHaveBalance(account)) return;
  const isNews = (cap?: { at: number }) => at >= (cap?.at ?? 0);

  if (isNews(account.rateCap)) {
    if (refusal?.cause === "rate" && refusal.limit !== undefined) {
      account.rateCap = { limit: refusal.limit, windowMs: providerById(provider).rateWindowMs, at };
    } else if (rateLimit?.windowMs) {
      account.rateCap = { limit: rateLimit.limit, windowMs: rateLimit.windowMs, at };
    }
  }
  if (refusal?.cause === "concurrency" && refusal.limit !== undefined && isNews(account.concurrencyCap)) {
    account.concurrencyCap = { limit: refusal.limit, at };
  }
}

/** A refusal names only the runs, so the other caps from the last usage reply are kept. */
export function learnRuns(account: Account, runs: Call["runs"], at: number): void {
  if (runs && canHaveBalance(account) && at >= (account.runs?.at ?? 0)) account.runs = { ...account.runs, ...runs, at };
}

export function learnFromCall(account: Account, call: Call, before: Call | undefined): void {
  account.lastCallAt = Math.max(account.lastCallAt ?? 0, call.startedAt);
  if (call.endedAt === undefined) return;
  learnCaps(account, call, call.charge?.to ?? call.endedAt);
  learnRuns(account, call.runs, call.endedAt);
  const startsRun = call.job?.role === "start" && isSuccess(call.status) && !isSuccess(before?.status);
  // A run that began before the last count is in it already.
  if (startsRun && account.runs && call.startedAt > account.runs.at) account.runs.used++;
}
