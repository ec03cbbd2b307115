import { accountTitle, formatCredits, plural } from "../../basics/words";
import { describeLeft } from "../../protocol/account-words";
import type { RunSummary } from "../base/control";
import { guardedLines } from "../guard/words";

const NO_CALL = [
  "No call to a watched provider was seen.",
  "If there was one, its client ignores HTTPS_PROXY (as aiohttp does), brings its own certificates,",
  "was started without this environment (by sudo, docker or ssh), or has another base URL.",
];

/** `isWhole` is false if the relay was replaced during the run, and so has seen only its last part. */
export function summaryLines({ providers, keyIds, guarded, report }: RunSummary, isWhole: boolean): string[] {
  const nameOf = (provider: string) => report.providers.find(({ id }) => id === provider)?.name;
  const spend = providers.map(({ provider, calls, credits, unpriced, throttles }) => {
    const cost =
      unpriced > 0
        ? `at least ${plural(credits, "credit")} (${formatCredits(unpriced)} unpriced)`
        : plural(credits, "credit");
    return `${nameOf(provider)}: ${plural(calls, "call")}, ${cost}, ${formatCredits(throttles)} throttled`;
  });
  const left = report.accounts
    .filter(({ keys }) => keys.some(({ id }) => keyIds.includes(id)))
    .map((account) => `${accountTitle(account)}: ${describeLeft(account)}. ${account.status.headline}`.trim());
  return [
    ...(isWhole ? [] : ["The relay was started again during this run. These are the calls since then:"]),
    ...(spend.length + guarded.length > 0 || !isWhole
      ? [...spend, ...guardedLines(guarded, nameOf), ...left]
      : NO_CALL),
    ...report.problems.map(({ message }) => message),
  ];
}
