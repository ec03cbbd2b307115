import type { Cause } from "../../../../core/providers/provider";
import type { Call } from "../../../../core/records/call";
import { isSuccess } from "../../../../core/records/outcome";
import { HOUR_MS, MINUTE_MS } from "../../../../core/utilities/time";

/** Calls that better client code would not have made. */
export interface Waste {
  /** Sent while the wait that the provider had asked for was still running. */
  early: Call[];
  /** Sent again within a minute of an error that retrying cannot fix, and refused the same way. */
  futile: Call[];
  /** Paid for, within an hour of the same request's success. */
  repeat: Call[];
}

const LASTING_CAUSES: readonly Cause[] = ["out-of-credits", "run-quota", "bad-key", "account"];
const PASSING_STATUSES = [408, 409, 425];

function cannotBeRetried({ refusal, status = 0 }: Call): boolean {
  if (refusal) return LASTING_CAUSES.includes(refusal.cause);
  return status >= 400 && status < 500 && !PASSING_STATUSES.includes(status);
}

const requestOf = ({ keyId, fingerprint }: Call) => `${keyId}\n${fingerprint}`;

/** Only what a client could have known counts: a call under way when a reply came is no retry of it. */
export function findWaste(calls: readonly Call[]): Waste {
  const waste: Waste = { early: [], futile: [], repeat: [] };
  // Without a fingerprint, as after a restore, nothing shows that two calls asked for the same thing.
  const comparable = calls.filter(({ fingerprint }) => fingerprint !== undefined);
  const informative = comparable.filter((call) => call.retryAt || cannotBeRetried(call) || isSuccess(call.status));
  const replies = informative.sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0));
  const known = new Map<string, { retryAt: number; failure?: Call; succeededAt?: number }>();
  let next = 0;

  for (const call of comparable.toSorted((a, b) => a.startedAt - b.startedAt)) {
    for (let reply = replies[next]; reply && (reply.endedAt ?? 0) < call.startedAt; reply = replies[++next]) {
      const state = known.get(requestOf(reply)) ?? { retryAt: 0 };
      known.set(requestOf(reply), state);
      state.retryAt = Math.max(state.retryAt, reply.retryAt ?? 0);
      if (cannotBeRetried(reply)) state.failure = reply;
      if (isSuccess(reply.status)) state.succeededAt = reply.endedAt;
    }
    const state = known.get(requestOf(call));
    if (!state) continue;
    const { retryAt, failure, succeededAt } = state;
    const failedJustBefore = failure && call.startedAt - (failure.endedAt ?? 0) <= MINUTE_MS;
    if (failedJustBefore && call.status === failure.status && cannotBeRetried(call)) waste.futile.push(call);
    else if (call.startedAt < retryAt) waste.early.push(call);
    const wasJustAnswered = succeededAt !== undefined && call.startedAt - succeededAt <= HOUR_MS;
    if (wasJustAnswered && call.credits > 0 && isSuccess(call.status)) waste.repeat.push(call);
  }
  return waste;
}

export const isWasteKind = (kind: string | undefined): kind is keyof Waste =>
  kind === "early" || kind === "futile" || kind === "repeat";
