import type { Cause } from "../../providers/provider";
import type { Call } from "./call";

const THROTTLES: readonly Cause[] = ["rate", "concurrency", "run-quota", "out-of-credits", "overloaded", "throttled"];

/** A limit was hit, as opposed to something being broken. */
export const isThrottle = (cause: Cause | undefined) => cause !== undefined && THROTTLES.includes(cause);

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
