import type { Cause } from "../../providers/provider";
import type { Call } from "../records/call";

const THROTTLE_CAUSES: readonly Cause[] = [
  "rate",
  "concurrency",
  "run-quota",
  "out-of-credits",
  "overloaded",
  "throttled",
];

/** A limit was hit, as opposed to something being broken. */
export const isThrottle = (cause: Cause | undefined) => cause !== undefined && THROTTLE_CAUSES.includes(cause);

export const isSuccess = (status: number | undefined) => status !== undefined && status >= 200 && status < 300;

export const isInFlight = (call: Call) => call.endedAt === undefined;

/** Refused, faulty or abandoned. */
export const isFailure = (call: Call) => (call.status === undefined ? !isInFlight(call) : call.status >= 400);
