import { activeIncident, sharingQuestions } from "../../../core/figures/accounts";
import type { AccountReport } from "../../../core/figures/figures";
import type { CapReport } from "../../../core/records/relay-guard";
import { groupBy } from "../../../core/utilities/lists";
import { localDate, type Span } from "../../../core/utilities/time";
import { describeOutlook, describeRetry, describeUnknownSpend, providerNameIn } from "../../../core/words/account";
import { describeCap } from "../../../core/words/caps";
import { accountTitle } from "../../../core/words/units";
import type { RelayReport } from "../../relay/control/control";

// What several commands say.

export function localTime(at: number): string {
  const clock = new Date(at).toTimeString().slice(0, 5);
  return `${localDate(at)} ${clock}`;
}

export const missedLines = ({ missed = [] }: RelayReport, shown: Span) =>
  missed
    .filter(({ from, to }) => from < shown.to && to > shown.from)
    .map(
      ({ from, to }) =>
        `Other machines' calls from ${localTime(from)} to ${localTime(to)} may be missing, since the team's server no longer had them.`,
    );

export function statusWords(account: AccountReport, now: number): string {
  const retry = describeRetry(activeIncident(account), now);
  const outlook = account.status.headline || describeOutlook(account, now);
  return [outlook, retry, describeUnknownSpend(account)].filter(Boolean).join(". ");
}

/** Caps that stand alike, as a run's do at each provider, share a line. */
export function capLines(report: RelayReport, caps: CapReport[], describe = describeCap): string[] {
  const named = caps.map((cap) => {
    const account = report.accounts.find(({ keys }) => keys.some(({ id }) => cap.keyIds?.includes(id)));
    const name = account ? accountTitle(account) : providerNameIn(report, cap.provider);
    const isWatched = report.providers.some(({ id, isOff }) => id === cap.provider && !isOff);
    return { name, words: isWatched ? describe(cap) : "its cap is not in force, since it is not watched" };
  });
  return [...groupBy(named, ({ words }) => words)].map(
    ([words, alike]) => `${[...new Set(alike.map(({ name }) => name))].join(", ")}: ${words}.`,
  );
}

/** One question at a time, since its answer may settle others. */
export function sharingLines({ accounts }: RelayReport): string[] {
  const [newer, older] = sharingQuestions(accounts.filter(({ keyHints }) => keyHints.length > 0))[0] ?? [];
  if (!newer || !older) return [];
  const names = `${older.provider} ${older.keyHints[0]} ${newer.keyHints[0]}`;
  return [
    `Do ${accountTitle(older)} and ${newer.label} share one balance? Until you say, totals leave out what they spent elsewhere.`,
    `  If they do:  quota-watch merge ${names}`,
    `  If not:      quota-watch keep-apart ${names}`,
  ];
}
