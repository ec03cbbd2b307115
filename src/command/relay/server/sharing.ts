import type { Event } from "../../../core/engine/changes/events";
import { hasKeyEnding } from "../../../core/figures/accounts";
import type { AccountReport } from "../../../core/figures/figures";
import { UserError } from "../../../core/utilities/errors";
import { describeLeft } from "../../../core/words/account";
import { accountTitle } from "../../../core/words/units";
import type { Control } from "../control/control";
import type { RelayFigures } from "../figures/relay-figures";

type Given = Parameters<Control["sharing"]>[0];

async function accountsNamed(figures: RelayFigures, { provider, endings }: Given) {
  const accounts = (await figures.report()).report.accounts.filter((account) => account.provider === provider);
  function accountOf(ending: string): AccountReport {
    const [account, second] = accounts.filter((each) => hasKeyEnding(each, ending));
    if (account && !second) return account;
    const known = accounts.flatMap(({ keyHints }) => keyHints).join(", ") || "none";
    throw new UserError(
      `${second ? "More than one" : "No"} key ends in ${ending}. The keys seen so far end in: ${known}.`,
    );
  }
  return [accountOf(endings[0]), accountOf(endings[1])] as const;
}

/** For `quota-watch merge` and `quota-watch keep-apart`, each of which also takes the other back. */
export async function answerSharing(figures: RelayFigures, given: Given): Promise<string> {
  const apply = (event: Event) => figures.use((engine) => engine.apply(event));
  const [first, second] = await accountsNamed(figures, given);
  const keyIdOf = ({ keys }: AccountReport, ending: string) =>
    keys.find(({ hint }) => hasKeyEnding({ keyHints: [hint] }, ending))?.id ?? "";
  if (!given.isShared) {
    const [account, other] = [keyIdOf(first, given.endings[0]), keyIdOf(second, given.endings[1])];
    await apply({ type: "keep-apart", account, other });
  } else if (first !== second) {
    await apply({ type: "merge", account: second.id, into: first.id });
  }
  const accounts = new Set(await accountsNamed(figures, given));
  return [...accounts].map((account) => `${accountTitle(account)}: ${describeLeft(account)}.`).join("\n");
}
