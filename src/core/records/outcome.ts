import type { Cause } from "../providers/provider";
import { DAY_MS } from "../utilities/time";
import type { Call } from "./call";

const THROTTLES: readonly Cause[] = ["rate", "concurrency", "run-quota", "throttled"];

/** A limit on rate, concurrency or runs was hit. A 429 that gives no reason is taken for one of those. */
export const isThrottle = (cause: Cause | undefined) => cause !== undefined && THROTTLES.includes(cause);

/** The provider had no room for the call, as opposed to something being broken. */
export const isLackOfRoom = (cause: Cause | undefined) =>
  isThrottle(cause) || cause === "out-of-credits" || cause === "overloaded";

export const isSuccess = (status: number | undefined) => status !== undefined && status >= 200 && status < 300;

export const isInFlight = (call: Call) => call.endedAt === undefined;

/** Refused, faulty or abandoned. */
export const isFailure = (call: Call) => (call.status === undefined ? !isInFlight(call) : call.status >= 400);

const progressOf = ({ endedAt, status, body }: Partial<Call>) =>
  [endedAt, status, body].filter((each) => each !== undefined).length;

/** Of two copies of one call, whether the first was made after more of it was known. */
export const isFurtherOn = (call: Partial<Call>, other: Partial<Call>) => progressOf(call) > progressOf(other);

export const isCuredByWaiting = (cause: string | undefined) =>
  ["rate", "concurrency", "overloaded", "throttled"].includes(cause ?? "");

/** The call after it was sent and got no reply. The provider may still bill it, so it stays unpriced. */
export function withNoReply(call: Call, at: number, how: "lost" | "cancelled"): Call {
  return { ...call, endedAt: Math.max(at, call.startedAt), lost: how === "lost" || undefined };
}

export const isBadKey = ({ refusal }: Call) => refusal?.cause === "bad-key";

/** A run counts toward its quota for this long. */
export const RUN_WINDOW_MS = 30 * DAY_MS;
