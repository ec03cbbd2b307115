import { useState } from "preact/hooks";
import { activeIncident } from "../../../../core/figures/accounts";
import type { AccountReport } from "../../../../core/figures/figures";
import { parseFigure } from "../../../../core/formats/parse-figure";
import { planById } from "../../../../core/providers/provider";
import { canHaveBalance } from "../../../../core/records/key-kinds";
import { describeUnknownSpend, formatAge } from "../../../../core/words/account";
import { formatCredits, plural } from "../../../../core/words/units";
import { Balance } from "../account-card";
import { ActionButton } from "../actions";
import { CardStatus, stepFor } from "../card-status";
import { ConfirmButton, Field, Form, Switch } from "../controls";
import { formatDateTime } from "../dates";
import { linkTo } from "../links";
import { useProvider } from "../providers";
import { send } from "../send";
import { StopControl } from "../stops";
import { useQuestion } from "../use-question";
import { TrackKeyForm } from "./track-key-form";

const FIRST_TYPED = 3;

export function TrackedKeys({ account, prefix = "Key" }: { account: AccountReport; prefix?: string }) {
  return (
    <>
      {account.keys
        .filter(({ tracked, trackingError }) => tracked || trackingError)
        .map(({ id, hint, tracked, trackingError }) => (
          <div key={id} class="row item">
            <p>
              {prefix} …{hint} {tracked ? "reads the balance" : "no longer reads the balance"}.{" "}
              <span class="failed">{trackingError}</span>
            </p>
            {tracked ? (
              <ConfirmButton
                label="Delete key…"
                confirm="Delete key"
                question={`Delete the key …${hint} from this browser? Its history stays.`}
                action={() => send({ type: "untrack", keyId: id })}
              />
            ) : (
              <ActionButton action={() => send({ type: "untrack", keyId: id })}>Dismiss</ActionButton>
            )}
          </div>
        ))}
    </>
  );
}

export function Tracking({ account }: { account: AccountReport }) {
  if (!useProvider(account).usage || !canHaveBalance(account)) return null;
  return (
    <section class="card sections">
      <h2>Reading the balance</h2>
      <TrackedKeys account={account} />
      {account.keys.some(({ tracked }) => tracked) ? (
        <div class="row">
          <ActionButton action={() => send({ type: "refresh" })}>Read the balance now</ActionButton>
        </div>
      ) : (
        <>
          <p>With your key, the balance stays right when scripts spend too.</p>
          <TrackKeyForm account={account} />
          {account.kind === "key" && (
            <Switch
              on={account.keepNextKey}
              set={(keepNextKey) => send({ type: "update-account", account: account.id, keepNextKey })}
            >
              Use the key from the next call
            </Switch>
          )}
        </>
      )}
    </section>
  );
}

/** A slip is removed from the list, so that it does not pass for spend. */
export function TypedBalances({ account: { id, typedBalances } }: { account: AccountReport }) {
  const [showsAll, setShowsAll] = useState(false);
  if (typedBalances.length === 0) return null;
  return (
    <>
      <ul class="typed" aria-label="Balances that you entered">
        {typedBalances.slice(0, showsAll ? undefined : FIRST_TYPED).map(({ id: balance, at, credits }) => (
          <li key={balance} class="row item">
            <p>
              <b>{formatCredits(credits)}</b> <span class="muted">entered {formatDateTime(Date.parse(at))}</span>
            </p>
            <ActionButton
              label={`Remove ${formatCredits(credits)}`}
              action={() => send({ type: "remove-balance", account: id, balance })}
            >
              Remove
            </ActionButton>
          </li>
        ))}
      </ul>
      {!showsAll && typedBalances.length > FIRST_TYPED && (
        <div class="row">
          <button type="button" onClick={() => setShowsAll(true)}>
            Show all {typedBalances.length}
          </button>
        </div>
      )}
    </>
  );
}

/** More than the plan holds is likelier a slip of the finger than a bonus. */
function TypeBalance({ account, plan }: { account: AccountReport; plan?: { name: string; credits: number } }) {
  const { ask, question } = useQuestion();
  async function setBalance(typed: string) {
    if (!typed.trim()) throw new Error("Enter the credits left.");
    const credits = parseFigure(typed);
    const isAbovePlan = plan !== undefined && credits > plan.credits;
    if (isAbovePlan) {
      const figure = formatCredits(credits);
      const most = formatCredits(plan.credits);
      const words = `${figure} is more than the ${most} credits of the ${plan.name} plan. Is that what is left?`;
      if (!(await ask({ words, confirm: `Save ${figure}` }))) throw new Error("The balance was not saved.");
    }
    await send({ type: "set-balance", account: account.id, credits });
  }
  return (
    <>
      <Form button="Save" done="Balance saved." submit={({ text }) => setBalance(text("credits"))}>
        <Field label="Credits left" name="credits" />
      </Form>
      {question}
    </>
  );
}

/** How the figure is known. Empty while there is none. */
function describeBasis({ remaining, providerName }: AccountReport, now: number): string {
  if (!remaining) return "";
  const age = formatAge(remaining.asOf, now);
  if (remaining.atMost) return "This counts only the spend seen here.";
  if (remaining.source === "estimated") return `This is the balance as of ${age}, less the calls since.`;
  return `${remaining.source === "typed" ? "You entered" : `${providerName} reported`} this ${age}.`;
}

/** The balance, how it is known, and the step that makes it exact. */
export function BalanceSource({ account, now }: { account: AccountReport; now: number }) {
  const provider = useProvider(account);
  const { name, usage, accountUrl } = provider;
  const incident = activeIncident(account);
  const doubt = describeUnknownSpend(account);
  const isTyped = !usage && canHaveBalance(account);
  const step = stepFor(account, provider);
  const wantsKey = usage && step;
  const site = `${name}’s site`;
  return (
    <section class={`card account is-${account.status.kind}`} aria-label="Balance">
      <Balance account={account} now={now} />
      <CardStatus account={account} now={now} isInFull />
      {incident && (
        <a {...linkTo("throttles", { incident: incident.id })}>
          See the {plural(incident.count, incident.status ? "refused call" : "unanswered call")}
        </a>
      )}
      <StopControl account={account} />
      <p class="muted">
        {describeBasis(account, now)} {doubt && `${doubt}. `}
        {wantsKey && `${wantsKey}.`}
        {isTyped && (
          <>
            Enter the figure from{" "}
            {accountUrl ? (
              <a href={accountUrl} target="_blank" rel="noreferrer">
                {site}
              </a>
            ) : (
              site
            )}{" "}
            {step ? "to know what is left" : "to update it"}.
          </>
        )}
      </p>
      {isTyped && <TypeBalance account={account} plan={planById(provider, account.plan)} />}
      {wantsKey && <TrackKeyForm account={account} />}
    </section>
  );
}
