import type { AccountReport } from "../../engine/report/report";
import { describeLeft, describeUnknownSpend } from "../../formats/account-words";
import type { Provider } from "../../providers/provider";
import type { Guarded, RunEnd } from "../../relay/control/control";
import type { RunTotals } from "../../relay/figures/run-totals";
import { guardedLines } from "../../relay/guard/guarded";
import { describeCap, isPassed } from "../../relay/guard/words";
import { sum } from "../../utilities/lists";
import { accountTitle, formatCredits, plural } from "../../utilities/words";

/** What was seen of a run. `end` is absent if no relay was left to ask. */
export interface Seen {
  totals: RunTotals[];
  guarded: Guarded[];
  end: RunEnd | undefined;
  wasFolderDeleted: boolean;
}

function spendLine({ calls, credits, unpriced, throttled, outOfCredits }: RunTotals): string {
  const cost =
    unpriced > 0
      ? `at least ${plural(credits, "credit")} (${formatCredits(unpriced)} unpriced)`
      : plural(credits, "credit");
  const parts = [plural(calls, "call"), cost, `${formatCredits(throttled)} throttled`];
  if (outOfCredits > 0) parts.push(`${formatCredits(outOfCredits)} refused for want of credits`);
  return parts.join(", ");
}

function balanceLine(account: AccountReport): string {
  const doubt = describeUnknownSpend(account);
  const sentences = [`${describeLeft(account)}.`, doubt && `${doubt}.`, account.status.headline];
  return `${accountTitle(account)}: ${sentences.filter(Boolean).join(" ")}`;
}

function relaysLines(
  { report, caps, unexplained, refusedFor, unreached = [] }: RunEnd,
  totals: RunTotals[],
  nameOf: (id: string) => string,
) {
  const isUsed = (keyId: string) => totals.some(({ keyIds }) => keyIds.has(keyId));
  const accounts = report.accounts.filter(({ keys }) => keys.some(({ id }) => isUsed(id)));
  const inexactCaps = caps.filter(
    (cap) => (isPassed(cap) || cap.unpriced > 0) && totals.some(({ provider }) => provider === cap.provider),
  );
  const falls = accounts.flatMap((account) => {
    const credits = unexplained[account.id];
    if (!credits) return [];
    const unpriced = account.unpricedCalls > 0 ? "an unpriced call was billed, " : "";
    return `${accountTitle(account)}: its balance fell by ${plural(credits, "credit")} more than the calls seen cost. Something else has used it, ${unpriced}or a client of this job was not caught.`;
  });
  return [
    ...inexactCaps.map((cap) => `${nameOf(cap.provider)}: ${describeCap(cap)}.`),
    ...accounts.map(balanceLine),
    ...falls,
    ...unreached.map((words) => `${words}, so those calls got a 502 from the relay.`),
    ...refusedFor.map(
      (host) =>
        `A client refused this run's certificate for ${host}, so its calls there failed. Give it the relay as its base URL.`,
    ),
    ...report.problems.map(({ message }) => message),
  ];
}

export const sawNoCall = ({ totals, guarded, end, wasFolderDeleted }: Seen) =>
  totals.length + guarded.length === 0 && !end?.unreached?.length && !wasFolderDeleted;

export function summaryLines(seen: Seen, providers: readonly Provider[]): string[] {
  const { totals, guarded, end, wasFolderDeleted } = seen;
  const nameOf = (provider: string) => providers.find(({ id }) => id === provider)?.name ?? provider;
  return [
    ...(wasFolderDeleted ? ["The data folder was deleted during the run, so the calls before that are left out."] : []),
    ...(sawNoCall(seen) ? ["No call to a watched provider was seen."] : []),
    ...totals.map((total) => `${nameOf(total.provider)}: ${spendLine(total)}`),
    ...guardedLines(guarded, nameOf),
    ...(end ? relaysLines(end, totals, nameOf) : []),
  ];
}

/** For `--summary`. `stopped` counts the calls that Quota Watch itself refused. */
export function summaryJson(name: string, { totals, guarded, end, wasFolderDeleted }: Seen): string {
  const called = new Set([...totals, ...guarded].map(({ provider }) => provider));
  const providers = [...called].map((provider) => {
    const total = totals.find((each) => each.provider === provider);
    const { calls = 0, credits = 0, throttled = 0, unpriced = 0, outOfCredits = 0 } = total ?? {};
    const own = guarded.filter((each) => each.provider === provider);
    const stopped = sum(own, ({ refused }) => refused.cap + refused.pace);
    return { provider, calls, credits, throttled, stopped, unpriced, outOfCredits };
  });
  const unreached = end?.unreached?.length ? end.unreached : undefined;
  return `${JSON.stringify({ name, providers, unreached, incomplete: wasFolderDeleted || undefined }, null, 2)}\n`;
}
