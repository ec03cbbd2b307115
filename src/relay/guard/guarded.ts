import { plural } from "../../utilities/words";
import type { Guarded } from "../control/control";
import type { Refusal } from "./guard";

/** What became of one call that the guard was asked about. */
export interface Answer {
  provider: string;
  script: string;
  /** Absent if the call went. */
  refused?: { refusal: Refusal; why: string };
  waitedMs: number;
}

export const reasonOf = ({ reason }: Refusal): "cap" | "pace" => (reason === "pace" ? "pace" : "cap");
export const isWorthNoting = ({ refused, waitedMs }: Answer) => refused !== undefined || waitedMs > 0;

/** Adds one answer of the guard to what it has done. */
export function noteAnswer(all: Guarded[], { provider, refused, waitedMs }: Answer): void {
  const own: Guarded = all.find((each) => each.provider === provider) ?? { provider, refused: { cap: 0, pace: 0 } };
  if (!all.includes(own)) all.push(own);
  if (refused) {
    own.refused[reasonOf(refused.refusal)]++;
    own.why = refused.why;
    return;
  }
  const { calls = 0, totalMs = 0, longestMs = 0 } = own.waits ?? {};
  own.waits = { calls: calls + 1, totalMs: totalMs + waitedMs, longestMs: Math.max(longestMs, waitedMs) };
}

function describeWaits({ calls, totalMs, longestMs }: NonNullable<Guarded["waits"]>): string {
  const seconds = (ms: number) => `${(ms / 1_000).toFixed(1)} s`;
  return `${plural(calls, "call")} waited, ${seconds(totalMs / calls)} on average and ${seconds(longestMs)} at most`;
}

function describeRefused({ refused, why }: Guarded): string | undefined {
  const count = refused.cap + refused.pace;
  if (count === 0) return undefined;
  return `Quota Watch refused ${plural(count, "call")}${why ? `: ${why}` : ""}`;
}

export function guardedLines(all: readonly Guarded[], nameOf: (provider: string) => string | undefined): string[] {
  return all.flatMap((guarded) => {
    const lines = [guarded.waits && describeWaits(guarded.waits), describeRefused(guarded)];
    return lines.flatMap((line) => (line ? `${nameOf(guarded.provider)}: ${line}.` : []));
  });
}
