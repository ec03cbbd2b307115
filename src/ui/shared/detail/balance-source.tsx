import { useState } from "preact/hooks";
import { planById } from "../../../engine/derive/plans";
import { canHaveBalance } from "../../../engine/records/key-kinds";
import type { AccountReport } from "../../../engine/report/report";
import { parseFigure } from "../../../formats/parse-figure";
import { formatCredits, formatUsd } from "../../../utilities/words";
import { ActionButton } from "../actions";
import { ConfirmButton, Field, Form, Switch } from "../controls";
import { formatDateTime } from "../dates";
import { PlanChooser } from "../plan-chooser";
import { useProvider } from "../providers";
import { send } from "../send";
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
              {prefix} …{hint} is {tracked ? "tracked" : "no longer tracked"}.{" "}
              <span class="failed">{trackingError}</span>
            </p>
            {tracked ? (
              <ConfirmButton
                label="Stop and delete key…"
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

function Tracking({ account }: { account: AccountReport }) {
  const isTracked = account.keys.some(({ tracked }) => tracked);
  return (
    <>
      <TrackedKeys account={account} />
      {isTracked ? (
        <div class="row">
          <ActionButton action={() => send({ type: "refresh" })}>Read now</ActionButton>
        </div>
      ) : (
        <>
          <p>Track a key to keep the balance true when scripts spend too.</p>
          <TrackKeyForm account={account} />
          {account.kind === "key" && (
            <Switch
              on={account.keepNextKey}
              set={(keepNextKey) => send({ type: "update-account", account: account.id, keepNextKey })}
            >
              Or keep the key of this account’s next call
            </Switch>
          )}
        </>
      )}
    </>
  );
}

/** A slip is removed from the list, so that it does not pass for spend. */
function TypedBalances({ account: { id, typedBalances } }: { account: AccountReport }) {
  const [showsAll, setShowsAll] = useState(false);
  if (typedBalances.length === 0) return null;
  return (
    <>
      <ul class="typed" aria-label="Typed balances">
        {typedBalances.slice(0, showsAll ? undefined : FIRST_TYPED).map(({ id: balance, at, credits }) => (
          <li key={balance} class="row item">
            <p>
              <b>{formatCredits(credits)}</b> <span class="muted">typed {formatDateTime(Date.parse(at))}</span>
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
    const credits = parseFigure(typed);
    const isAbovePlan = plan !== undefined && credits > plan.credits;
    if (isAbovePlan) {
      const figure = formatCredits(credits);
      const most = formatCredits(plan.credits);
      const words = `${figure} is more than the ${most} credits of the ${plan.name} plan. Is that what is left?`;
      if (!(await ask({ words, confirm: `Set ${figure}` }))) throw new Error("The balance was not set.");
    }
    await send({ type: "set-balance", account: account.id, credits });
  }
  return (
    <>
      <Form button="Set" done="Balance set." submit={({ text }) => setBalance(text("credits"))}>
        <Field label="Credits left now" name="credits" />
      </Form>
      {question}
    </>
  );
}

/** The steps that make a balance known, and keep it so. */
export function BalanceSource({ account }: { account: AccountReport }) {
  const { name, plans, usage, accountUrl } = useProvider(account);
  if (!canHaveBalance(account)) return null;
  const plan = planById({ plans }, account.plan);
  return (
    <section>
      <h3>Balance</h3>
      {plans && <PlanChooser account={account} prompt="Plan" />}
      {plan?.yearlyPlanMonthlyUsd !== undefined && (
        <Switch
          on={account.paidYearly}
          set={(yearly) => send({ type: "set-plan", account: account.id, plan: plan.id, yearly })}
        >
          Paid by the year, at {formatUsd(plan.yearlyPlanMonthlyUsd)} a month
        </Switch>
      )}
      {usage ? (
        <Tracking account={account} />
      ) : (
        <>
          <TypeBalance account={account} plan={plan} />
          <p class="hint">
            Read it off{" "}
            {accountUrl ? (
              <a href={accountUrl} target="_blank" rel="noreferrer">
                {name}’s site
              </a>
            ) : (
              `${name}’s site`
            )}
            .
          </p>
        </>
      )}
      <TypedBalances account={account} />
    </section>
  );
}
