import { accountTitle, formatCredits, plural } from "../../basics/words";
import { describeLeft } from "../../protocol/account-words";
import type { RunSummary } from "../base/control";
import { guardedLines } from "../guard/words";

/** `isWhole` is false if the relay was replaced during the run, and so has seen only its last part. */
export function summaryLines(summary: RunSummary, isWhole: boolean): string[] {
  const { providers, keyIds, guarded, refusedFor, unexplained, report } = summary;
  const nameOf = (provider: string) => report.providers.find(({ id }) => id === provider)?.name;
  const spend = providers.map(({ provider, calls, credits, unpriced, throttles }) => {
    const cost =
      unpriced > 0
        ? `at least ${plural(credits, "credit")} (${formatCredits(unpriced)} unpriced)`
        : plural(credits, "credit");
    return `${nameOf(provider)}: ${plural(calls, "call")}, ${cost}, ${formatCredits(throttles)} throttled`;
  });
  const accounts = report.accounts.filter(({ keys }) => keys.some(({ id }) => keyIds.includes(id)));
  const left = accounts.map((account) =>
    `${accountTitle(account)}: ${describeLeft(account)}. ${account.status.headline}`.trim(),
  );
  const falls = accounts
    .filter(({ id }) => unexplained[id])
    .map((account) => {
      const credits = plural(unexplained[account.id] ?? 0, "credit");
      return `${accountTitle(account)}: its balance fell by ${credits} more than the calls seen cost. Something else has used it, or a client of this job was not caught.`;
    });
  const refusals = refusedFor.map(
    (host) =>
      `A client refused this run's certificate for ${host}, so its calls there failed. Give it the relay as its base URL.`,
  );
  const sawNothing = isWhole && spend.length + guarded.length === 0;
  return [
    ...(isWhole ? [] : ["The relay was started again during this run. These are the calls since then:"]),
    ...(sawNothing ? ["No call to a watched provider was seen."] : []),
    ...spend,
    ...guardedLines(guarded, nameOf),
    ...left,
    ...falls,
    ...refusals,
    ...report.problems.map(({ message }) => message),
  ];
}
