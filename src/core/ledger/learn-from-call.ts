import { providerById } from "../../providers/registry";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import { canHaveBalance } from "./accounts";

/** Caps change with the plan, up or down, so the latest word stands. `at` is on the steady clock. */
export function learnCaps(account: Account, { rateLimit, refusal, provider }: Call, at: number): void {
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

/** A run that starts after the last count is one more. */
export function countRun(account: Account, startedAt: number): void {
  if (account.runs && startedAt > account.runs.at) account.runs.used++;
}
