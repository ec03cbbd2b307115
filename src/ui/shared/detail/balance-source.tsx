import { canHaveBalance } from "../../../core/report/account-identity";
import type { AccountReport } from "../../../core/report/report";
import { providerById } from "../../../providers/registry";
import { ActionButton } from "../action-button";
import { Field, Form, Switch } from "../controls";
import { PlanChooser } from "../plan-chooser";
import { send } from "../send";
import { TrackKeyForm } from "./track-key-form";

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
            <ActionButton action={() => send({ type: "untrack", keyId: id })}>
              {tracked ? "Stop and delete key" : "Dismiss"}
            </ActionButton>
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
          <TrackKeyForm provider={account.provider} />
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

function TypedBalance({ account: { id, remaining } }: { account: AccountReport }) {
  const wasTyped = remaining && !remaining.atMost && remaining.source !== "reported";
  return (
    <Form
      button="Set"
      done="Balance set."
      clears
      submit={(text) =>
        send({ type: "set-balance", account: id, credits: text("credits"), correction: text("correction") !== "" })
      }
    >
      <Field label="Credits left now" name="credits" />
      {wasTyped && (
        <div class="switch">
          <label>
            <input type="checkbox" name="correction" />
            <span>I mistyped the last one: replace it</span>
          </label>
        </div>
      )}
    </Form>
  );
}

/** The steps that make a balance known, and keep it so. */
export function BalanceSource({ account }: { account: AccountReport }) {
  if (!canHaveBalance(account)) return null;
  const { name, plans, usage, accountUrl } = providerById(account.provider);
  return (
    <section>
      <h3>Balance</h3>
      {plans && <PlanChooser account={account} prompt="Plan" />}
      {usage ? (
        <Tracking account={account} />
      ) : (
        <>
          <TypedBalance account={account} />
          <p class="hint">
            The API gives no balance. Read it off{" "}
            <a href={accountUrl} target="_blank" rel="noreferrer">
              {name}’s site
            </a>
            .
          </p>
        </>
      )}
    </section>
  );
}
