import { useState } from "preact/hooks";
import { canHaveBalance } from "../../../engine/records/key-kinds";
import type { AccountReport } from "../../../engine/report/report";
import type { MessageOf } from "../../../formats/messages";
import { accountTitle } from "../../../utilities/words";
import { ActionButton } from "../actions";
import { ConfirmButton, Field, Form, Switch } from "../controls";
import { formatDateTime } from "../dates";
import { describeKeptSettings } from "../merge-words";
import { Notice } from "../notices";
import { send } from "../send";
import { describeStopsEnding } from "../stops";

interface Props {
  account: AccountReport;
  accounts: AccountReport[];
  now: number;
}

const update = ({ id }: AccountReport, change: Omit<MessageOf<"update-account">, "type" | "account">) =>
  send({ type: "update-account", account: id, ...change });

/** By the id of the account that was merged. It outlives that account's own view, which the merge closes. */
const keptByMerge = new Map<string, string>();

function MergeButton({ account, into }: { account: AccountReport; into: AccountReport }) {
  const kept = describeKeptSettings(account, into);
  function merge() {
    keptByMerge.set(account.id, kept);
    return send({ type: "merge", account: account.id, into: into.id });
  }
  return (
    <>
      <ActionButton action={merge}>Merge</ActionButton>
      {kept && <p class="hint kept">{kept}</p>}
    </>
  );
}

/** Each key that the user merged with another. One that has since proved to be another's is in an account of its own. */
function Merges({ account, accounts }: Props) {
  return account.keys.map(({ id, hint, mergedInto }) => {
    const into = accounts.find(({ keys }) => keys.some((key) => key.id === mergedInto));
    const name = hint ? `Key …${hint}` : "The sign-in";
    return (
      into && (
        <div key={id} class="row item">
          <p>
            {into.id === account.id
              ? `${name} was merged into this account. ${keptByMerge.get(id) ?? ""}`
              : `${name} was merged into ${into.label}, but they have separate balances, so they are shown apart.`}
          </p>
          <ActionButton label={`Undo the merge: ${name}`} action={() => send({ type: "undo-merge", keyId: id })}>
            Undo the merge
          </ActionButton>
        </div>
      )
    );
  });
}

/** The question whether the two share a balance says more, so this is only for a new key that is not asked about. */
export function MergeOffer({ account, accounts }: Props) {
  const predecessor = accounts.find(({ replacedBy }) => replacedBy === account.id);
  if (!predecessor || account.mayShareWith.includes(predecessor.id)) return null;
  return (
    <Notice icon="info">
      <p>
        This key took over from {predecessor.label}. If both are one account, merge them to keep its spend and plan.
      </p>
      <div class="row">
        <MergeButton account={account} into={predecessor} />
      </div>
    </Notice>
  );
}

function BudgetStop({ account }: Pick<Props, "account">) {
  const { stopAtBudget, dailyBudget, resumedUntil } = account;
  return (
    <>
      <Switch on={stopAtBudget} set={(on) => update(account, { stopAtBudget: on })}>
        Stop calls at the budget
      </Switch>
      <p class="hint">
        Stops a paired relay’s calls with this key, and blocks the sites that used it today. The browser cannot tell
        keys apart, so those sites’ other {account.providerName} keys stop too.
      </p>
      {stopAtBudget && dailyBudget === null && <p class="failed">Nothing is stopped until you save a daily budget.</p>}
      {stopAtBudget && resumedUntil && (
        <div class="row item">
          <p>Resumed until midnight.</p>
          <ActionButton action={() => update(account, { resumeToday: false })}>Stop again</ActionButton>
        </div>
      )}
    </>
  );
}

export function AccountAlerts({ account, now }: Props) {
  const snoozedUntil = Date.parse(account.snoozedUntil ?? "");
  return (
    <section>
      <h3>Alerts</h3>
      <Switch on={account.muted} set={(muted) => update(account, { muted })}>
        Mute this account
      </Switch>
      <div class="row item">
        <p>{snoozedUntil > now ? `Snoozed until ${formatDateTime(snoozedUntil)}` : "Snooze for"}</p>
        {Object.entries(snoozedUntil > now ? { "End snooze": 0 } : { "1 hour": 60, "1 day": 1_440 }).map(
          ([label, snoozeMinutes], place) => (
            <ActionButton key={place} action={() => update(account, { snoozeMinutes })}>
              {label}
            </ActionButton>
          ),
        )}
      </div>
      {canHaveBalance(account) && (
        <Form
          button="Save"
          done="Saved."
          submit={({ changed }) =>
            update(account, { lowBalanceCredits: changed("low"), dailyBudget: changed("budget") })
          }
        >
          <Field label="Low balance, credits" name="low" value={account.lowBalanceCredits} placeholder="20% and 5%" />
          <Field label="Daily budget, credits" name="budget" value={account.dailyBudget} placeholder="None" />
        </Form>
      )}
      {canHaveBalance(account) && <BudgetStop account={account} />}
    </section>
  );
}

export function ManageAccount(props: Props) {
  const { account, accounts } = props;
  const others = accounts.filter(
    (other) => other.id !== account.id && other.provider === account.provider && canHaveBalance(other),
  );
  const [intoId, setIntoId] = useState("");
  const into = others.find(({ id }) => id === intoId) ?? others[0];
  return (
    <section>
      <h3>Account</h3>
      <Form
        button="Save"
        done="Saved."
        submit={({ changed }) => update(account, { name: changed("name"), usdPer1000: changed("price") })}
      >
        <Field label="Name" name="name" value={account.name} />
        <Field label="$ per 1,000 credits" name="price" value={account.usdPer1000} />
      </Form>
      <Switch on={account.hidden} set={(hidden) => update(account, { hidden })}>
        Hide from the popup
      </Switch>
      {into && canHaveBalance(account) && (
        <div class="row">
          <label class="field">
            Merge into
            <select value={into.id} onChange={(event) => setIntoId(event.currentTarget.value)}>
              {others.map(({ id, label }) => (
                <option key={id} value={id}>
                  {label}
                </option>
              ))}
            </select>
          </label>
          <MergeButton account={account} into={into} />
        </div>
      )}
      <Merges {...props} />
      <div class="row item">
        <p class="muted">{account.keyHints.map((hint) => `Key …${hint}`).join(", ")}</p>
        <ConfirmButton
          label="Delete account…"
          confirm="Delete"
          question={`Delete ${accountTitle(account)}, with its history and any tracked key?${describeStopsEnding([account])}`}
          action={() => send({ type: "delete-account", account: account.id })}
        />
      </div>
    </section>
  );
}
