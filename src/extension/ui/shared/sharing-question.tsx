import { sharingQuestions } from "../../../core/figures/accounts";
import type { AccountReport } from "../../../core/figures/figures";
import { accountTitle } from "../../../core/words/units";
import { ActionButton } from "./actions";
import { describeKeptSettings } from "./merge-words";
import { send } from "./send";

interface Props {
  accounts: AccountReport[];
  /** Without it, the question may be about any two of them. */
  about?: AccountReport;
}

/** One question at a time, since its answer may settle others. */
export function SharingQuestion({ accounts, about }: Props) {
  const [newer, older] = sharingQuestions(accounts).find((pair) => !about || pair.includes(about)) ?? [];
  if (!newer || !older) return null;
  const areKeys = newer.kind === "key" && older.kind === "key";
  // An address or a sign-in joins the key, so that the card keeps the key's name.
  const [account, into] = older.kind === "key" || newer.kind !== "key" ? [newer, older] : [older, newer];
  return (
    <section key={newer.id + older.id} class="card sections sharing-question" aria-label="A shared balance?">
      <h2>Do these two {areKeys && "keys "}share one balance?</h2>
      <p class="muted">
        {accountTitle(older)} and {newer.label} may draw on the same credits. If they do, they belong on one card.{" "}
        {describeKeptSettings(account, into)}
      </p>
      <div class="row">
        <ActionButton look="primary" action={() => send({ type: "merge", account: account.id, into: into.id })}>
          Yes, join them
        </ActionButton>
        <ActionButton action={() => send({ type: "keep-apart", account: account.id, other: into.id })}>
          No, they are separate
        </ActionButton>
      </div>
    </section>
  );
}
