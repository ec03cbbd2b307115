import { isPassed } from "../../../core/figures/caps";
import type { AccountReport } from "../../../core/figures/figures";
import type { Provider } from "../../../core/providers/provider";
import { describeLeft, describeUnknownSpend } from "../../../core/words/account";
import { describeCap } from "../../../core/words/caps";
import { formatCredits, plural } from "../../../core/words/units";
import type { RunEnd } from "../../relay/control/control";
import type { RunTotals } from "../../relay/figures/run-totals";
import { describeGuarded, refusedCalls } from "../../relay/guard/guarded";
import { capsOn, isIncomplete, type Seen, sawNoCall } from "./seen";

const NO_CALLS = { calls: 0, credits: 0, unpriced: 0, throttled: 0, outOfCredits: 0, badKey: 0 };

const NOT_HANDED_IN =
  "This run's calls could not all be handed in to the team. Its figures lack them until a relay on this data folder reaches the server.";

const OUTLASTED_JOURNAL =
  "This count may lack the run's first calls, since only the latest are kept by run. A report by script has them all.";

const providersIn = ({ totals, guarded }: Seen) => [
  ...new Set([...totals, ...guarded].map(({ provider }) => provider)),
];

const ofProvider = <Row extends { provider: string }>(rows: readonly Row[], id: string) =>
  rows.filter(({ provider }) => provider === id);

function describeSpend({ calls, credits, unpriced, throttled, outOfCredits, badKey }: typeof NO_CALLS): string {
  const cost =
    unpriced > 0
      ? `at least ${plural(credits, "credit")} (${formatCredits(unpriced)} unpriced)`
      : plural(credits, "credit");
  const parts = [plural(calls, "call"), cost, `${formatCredits(throttled)} throttled`];
  if (outOfCredits > 0) parts.push(`${formatCredits(outOfCredits)} refused for want of credits`);
  if (badKey > 0) parts.push(`${formatCredits(badKey)} with a refused key`);
  return parts.join(", ");
}

/** Nothing, where there is no news and no balance is known. */
function describeAccount(account: AccountReport, { unexplained }: RunEnd): string[] {
  const fall = unexplained[account.id];
  const unpriced = account.unpricedCalls > 0 ? "an unpriced call was billed, " : "";
  const [first, ...rest] = [
    account.remaining && describeLeft(account),
    account.remaining && describeUnknownSpend(account),
    account.status.headline,
    fall &&
      `Its balance fell by ${plural(fall, "credit")} more than the calls seen cost. Something else has used it, ${unpriced}or a client of this job was not caught`,
  ].flatMap((sentence) => sentence || []);
  return first === undefined ? [] : [`${account.label}: ${first}`, ...rest];
}

function describeProvider(seen: Seen, provider: string): string {
  const { end } = seen;
  const [total] = ofProvider<RunTotals>(seen.totals, provider);
  const guarded = ofProvider(seen.guarded, provider);
  const refusingIds = guarded.flatMap(({ causes = [] }) => causes.map(({ capId }) => capId));
  const inexactCaps = ofProvider(capsOn(seen), provider).filter(
    (cap) => (isPassed(cap) || cap.unpriced > 0) && !refusingIds.includes(cap.id),
  );
  const accounts = end?.report.accounts.filter(({ keys }) => keys.some(({ id }) => total?.keyIds.has(id))) ?? [];
  const sentences = [
    describeSpend(total ?? NO_CALLS),
    ...describeGuarded(guarded),
    ...inexactCaps.map(describeCap),
    ...(end ? accounts.flatMap((account) => describeAccount(account, end)) : []),
  ];
  return `${sentences.join(". ")}.`;
}

function troubleLines({ report, unsaved, hasLostCalls, refusedFor, unreached = [] }: RunEnd): string[] {
  const notSaved = () =>
    `The count above includes ${plural(unsaved.length, "call")} that could not be saved. Free some disk space before the relay ends, or reports will leave that out.`;
  return [
    ...(unsaved.length > 0 ? [notSaved()] : []),
    ...(hasLostCalls
      ? ["Too many calls could not be saved to keep them all, so more were made than are counted."]
      : []),
    ...unreached.map((words) => `${words}, so those calls got a 502 from the relay.`),
    ...refusedFor.map(
      (host) =>
        `A client refused this run's certificate for ${host}, so its calls there failed. Give it the relay as its base URL.`,
    ),
    ...report.problems.map(({ message }) => message),
  ];
}

/** A line for each provider, and then whatever went wrong. */
export function summaryLines(seen: Seen, providers: readonly Provider[]): string[] {
  const { end, wasFolderDeleted } = seen;
  const nameOf = (provider: string) => providers.find(({ id }) => id === provider)?.name ?? provider;
  return [
    ...(wasFolderDeleted ? ["The data folder was deleted during the run, so the calls before that are left out."] : []),
    ...(sawNoCall(seen) ? ["No call to a watched provider was seen."] : []),
    ...providersIn(seen).map((provider) => `${nameOf(provider)}: ${describeProvider(seen, provider)}`),
    ...(seen.hasOutlastedJournal ? [OUTLASTED_JOURNAL] : []),
    ...(end ? troubleLines(end) : []),
    ...(seen.isNotHandedIn ? [NOT_HANDED_IN] : []),
  ];
}

/** For `--summary`. `stopped` counts the calls that Quota Watch itself refused. */
export function summaryJson(name: string, seen: Seen): string {
  const { totals, guarded, end } = seen;
  const providers = providersIn(seen).map((provider) => {
    const { calls, credits, throttled, unpriced, outOfCredits } = ofProvider(totals, provider)[0] ?? NO_CALLS;
    const stopped = refusedCalls(ofProvider(guarded, provider));
    return { provider, calls, credits, throttled, stopped, unpriced, outOfCredits };
  });
  const troubles = {
    unreached: end?.unreached?.length ? end.unreached : undefined,
    unsavedCalls: end?.unsaved.length || undefined,
    notHandedIn: seen.isNotHandedIn || undefined,
    incomplete: isIncomplete(seen) || undefined,
  };
  return `${JSON.stringify({ name, providers, ...troubles }, null, 2)}\n`;
}
