import { useState } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import type { MessageOf } from "../../../../core/formats/messages";
import { canHaveBalance } from "../../../../core/records/key-kinds";
import { accountTitle, plural } from "../../../../core/words/units";
import { todayName } from "../account-card";
import { ActionButton } from "../actions";
import { CardStatus } from "../card-status";
import { ConfirmButton, Field, Form, Switch } from "../controls";
import { formatDateTime } from "../dates";
import { describeKeptSettings } from "../merge-words";
import { Notice } from "../notices";
import { send } from "../send";
import { describeStopsEnding, StopControl } from "../stops";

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
      <ActionButton action={merge}>Join</ActionButton>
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
              ? `${name} was joined to this account. ${keptByMerge.get(id) ?? ""}`
              : `${name} was joined to ${into.label}, but they have separate balances, so they are shown apart.`}
          </p>
          <ActionButton label={`Separate: ${name}`} action={() => send({ type: "undo-merge", keyId: id })}>
            Separate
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
      <p>This key took over from {predecessor.label}. If both are one account, join them to keep its spend and plan.</p>
      <div class="row">
        <MergeButton account={account} into={predecessor} />
      </div>
    </Notice>
  );
}

function Budget({ account, now }: Props) {
  const { stopAtBudget, dailyBudget, spentToday, providerName, relayCaps, status } = account;
  const isAtBudget = status.kind === "stopped" || status.kind === "budget";
  return (
    <section class="card sections">
      <h2>Daily budget</h2>
      {isAtBudget ? (
        <CardStatus account={account} now={now} />
      ) : (
        <p>
          {plural(spentToday, "credit")} used {todayName(account, now)}.
        </p>
      )}
      <StopControl account={account} />
      <Form button="Save" done="Saved." submit={({ changed }) => update(account, { dailyBudget: changed("budget") })}>
        <Field label="Credits a day" name="budget" value={dailyBudget} placeholder="No budget" />
      </Form>
      <Switch on={stopAtBudget} set={(on) => update(account, { stopAtBudget: on })}>
        Stop calls at the budget
      </Switch>
      <p class="hint">Blocks paid {providerName} calls until midnight, from the sites and scripts that use this key.</p>
      {stopAtBudget && dailyBudget === null && <p class="failed">Nothing is stopped until you save a daily budget.</p>}
      {relayCaps
        .filter(({ isRefusing }) => !isRefusing)
        .map((cap) => (
          <p key={cap.id} class="hint">
            Scripts: {cap.words}.
          </p>
        ))}
    </section>
  );
}

export function AccountAlerts(props: Props) {
  const { account, now } = props;
  const snoozedUntil = Date.parse(account.snoozedUntil ?? "");
  return (
    <>
      {canHaveBalance(account) && <Budget {...props} />}
      <section class="card sections">
        <h2>Notifications</h2>
        {canHaveBalance(account) && (
          <Form
            button="Save"
            done="Saved."
            submit={({ changed }) => update(account, { lowBalanceCredits: changed("low") })}
          >
            <Field
              label="Warn me when credits fall to"
              name="low"
              value={account.lowBalanceCredits}
              placeholder="20%, and again at 5%"
            />
          </Form>
        )}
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
        <Switch on={account.muted} set={(muted) => update(account, { muted })}>
          Mute this account
        </Switch>
      </section>
    </>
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
    <section class="card sections" aria-label="Name and price">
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
            Same balance as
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
          question={`Delete ${accountTitle(account)}, with its history and any key that you added?${describeStopsEnding([account])}`}
          action={() => send({ type: "delete-account", account: account.id })}
        />
      </div>
    </section>
  );
}
