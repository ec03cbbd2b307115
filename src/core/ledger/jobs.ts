import { isSuccess } from "../call/outcome";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import type { Store } from "./store";

export const jobKeysOf = ({ job }: Call) => job?.ids.map((id) => `${job.kind}:${id}`) ?? [];

/** A job's ids mean something only within its account. */
export async function findJobStart(store: Store, account: Account, poll: Call): Promise<Call | undefined> {
  if (!isSuccess(poll.status) || !poll.body) return undefined;
  for (const jobKey of jobKeysOf(poll)) {
    const starts = await store.query("calls", { index: "job", from: jobKey, to: jobKey });
    const own = starts.filter(({ keyId }) => account.keys.some(({ id }) => id === keyId));
    const latest = own.sort((a, b) => a.startedAt - b.startedAt).at(-1);
    if (latest) return latest;
  }
  return undefined;
}

/** The job's start with what a poll has told of it. A poll gives the whole cost so far, and polls can cross. */
function withPoll(start: Call, poll: Call): Call {
  const jobKeys = [...new Set([...(start.jobKeys ?? []), ...jobKeysOf(poll)])];
  const { credits, estimated } = poll.job ?? {};
  const wasReported = start.costBasis === "reported";
  if (credits === undefined || (wasReported && (estimated || credits <= start.credits))) {
    return jobKeys.length === start.jobKeys?.length ? start : { ...start, jobKeys };
  }
  return { ...start, jobKeys, credits, costBasis: estimated ? "price-list" : "reported" };
}

/** The cost goes to the job's start, and the charge for its growth to the poll, which dates it. */
export function applyPoll(start: Call, given: Call): { poll: Call; updated: Call } {
  const updated = withPoll(start, given);
  const isPriced = updated.costBasis !== "unpriced" && given.job?.credits !== undefined;
  const poll: Call = isPriced ? { ...given, costBasis: "job" } : given;
  const growth = updated.credits - start.credits;
  if (growth <= 0 || !poll.charge) return { poll, updated };
  // The balance lost the growth at some time since the job was last known to cost less.
  const from = Math.min(start.jobGrewAt ?? start.charge?.from ?? poll.charge.from, poll.charge.from);
  const charge = { credits: growth, exact: updated.costBasis === "reported", from, to: poll.charge.to };
  return { poll: { ...poll, charge }, updated: { ...updated, jobGrewAt: charge.to } };
}
