import type { CapReport } from "../records/relay-guard";
import { roundCredits } from "../utilities/lists";
import { SECOND_MS } from "../utilities/time";

const NEAR_SHARE = 0.8;

export const isPassed = ({ spent, credits }: CapReport) => spent > credits;
/** One that is full already is told of as it refuses. */
export const isNear = ({ spent, credits, room }: CapReport) =>
  room > 0 && roundCredits(spent - credits * NEAR_SHARE) >= 0;

/** For other calls' holds. It is short, so that the reason reaches a client before its own time runs out. */
export const LONGEST_CAP_WAIT_MS = 20 * SECOND_MS;

/** Why the guard did not let a call go. */
export type GuardRefusal =
  /** `isFull` is false if only other calls' holds were in the way, for too long. */
  | { reason: "cap"; cap: CapReport; bound: number | undefined; isFull: boolean }
  | { reason: "unwritable"; error: unknown }
  | { reason: "deleted" }
  | { reason: "team"; problem: string }
  | { reason: "pace"; retryInMs: number };

/** The option that limits a request's cost, with the greatest value whose bound fits in that room. Undefined if none does. */
export type FittingLimit = (room: number) => { option: string; value: number } | undefined;
