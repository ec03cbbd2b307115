import { Fragment } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { AlertKind } from "../../../engine/records/settings";
import { ActionButton } from "../../shared/actions";
import { ConfirmButton, Field, Form, Switch } from "../../shared/controls";
import { TrackedKeys } from "../../shared/detail/balance-source";
import { TrackKeyForm } from "../../shared/detail/track-key-form";
import { linkTo } from "../../shared/links";
import { send } from "../../shared/send";
import { describeStopsEnding } from "../../shared/stops";
import { Panel } from "../parts/panel";
import type { ViewProps } from "../parts/route";
import { TestNotification } from "../parts/test-notification";
import { ExportAndRestore } from "./export-and-restore";
import { OwnAddresses } from "./own-addresses";
import { OtherApis } from "./providers";
import { Scripts } from "./scripts";

const ALERT_WORDS: Record<AlertKind, string> = {
  throttle: "A call is throttled",
  error: "A key is refused, or a service has errors or gives no reply",
  retry: "You can retry now, after a wait of over a minute",
  "low-balance": "The balance is low",
  "running-out": "Credits will run out within three days",
  overage: "Overage has begun",
  budget: "The daily budget is passed, or calls are stopped at it",
  runaway: "Spend is far above the usual pace",
};

function Alerts({ report: { settings } }: ViewProps) {
  async function setAlert(kind: AlertKind, on: boolean) {
    // The report on screen may not hold a switch flipped a moment ago.
    await navigator.locks.request("alert-switches", async () => {
      const others = (await send({ type: "report" })).settings.alertsOff.filter((each) => each !== kind);
      await send({ type: "update-settings", alertsOff: on ? others : [...others, kind] });
    });
  }
  return (
    <Panel title="Alerts" id="alerts">
      <fieldset>
        <legend class="muted">Notify me when</legend>
        {(Object.keys(ALERT_WORDS) as AlertKind[]).map((kind) => (
          <Switch key={kind} on={!settings.alertsOff.includes(kind)} set={(on) => setAlert(kind, on)}>
            {ALERT_WORDS[kind]}
          </Switch>
        ))}
      </fieldset>
      <p class="hint">
        Budgets, low-balance levels, mute and snooze are set for each <a {...linkTo("accounts")}>account</a>.
      </p>
      <TestNotification />
    </Panel>
  );
}

const Keys = ({ report }: ViewProps) => (
  <Panel title="Tracked keys" id="keys">
    <p>A tracked key’s balance is read regularly, so it stays true when scripts spend too.</p>
    {report.accounts.map((account) => (
      <TrackedKeys key={account.id} account={account} prefix={`${account.providerName} key`} />
    ))}
    <TrackKeyForm />
    <Form
      button="Save"
      done="Saved."
      submit={({ changed }) => send({ type: "update-settings", readEveryMinutes: changed("minutes") })}
    >
      <Field label="Minutes between readings" name="minutes" value={report.settings.readEveryMinutes} narrow />
    </Form>
  </Panel>
);

function Watching({ report: { settings } }: ViewProps) {
  // The form starts afresh when a caller is watched again, or it would go on saying that its calls are not counted.
  const [timesWatchedAgain, setTimesWatchedAgain] = useState(0);
  async function watchAgain(site: string) {
    await send({ type: "ignore-site", site, ignored: false });
    setTimesWatchedAgain((times) => times + 1);
  }
  return (
    <Panel title="Watching" id="watching">
      <Switch on={settings.paused} set={(paused) => send({ type: "update-settings", paused })}>
        Pause watching
      </Switch>
      <Form
        key={timesWatchedAgain}
        button="Ignore"
        done="Its calls are no longer counted."
        submit={({ text }) => send({ type: "ignore-site", site: text("site"), ignored: true })}
      >
        <Field label="Ignore a site or a script" name="site" placeholder="example.com or nightly.py" />
      </Form>
      {settings.ignoredSites.map((site) => (
        <div key={site} class="row item">
          <p>{site} is ignored.</p>
          <ActionButton label={`Watch again: ${site}`} action={() => watchAgain(site)}>
            Watch again
          </ActionButton>
        </div>
      ))}
    </Panel>
  );
}

export function Settings(props: ViewProps) {
  const { section } = props.query;
  const { accounts, history } = props.report;
  const { source } = history;
  /** The empty profile that erasing left. */
  const [erasedAs, setErasedAs] = useState<string>();
  async function erase() {
    await send({ type: "erase" });
    setErasedAs((await send({ type: "report" })).history.source);
  }
  useLayoutEffect(() => {
    // After the frame, since a change of view first scrolls to the top.
    const frame = requestAnimationFrame(() =>
      document
        .getElementById(section ?? "")
        ?.querySelector<HTMLElement>("input, button")
        ?.focus(),
    );
    return () => cancelAnimationFrame(frame);
  }, [section]);
  return (
    <>
      {/* What these panels said of an earlier profile is no longer true. */}
      <Fragment key={source}>
        <Alerts {...props} />
        <Keys {...props} />
        <Scripts {...props} />
        <OtherApis {...props} />
        <OwnAddresses {...props} />
        <Watching {...props} />
        <ExportAndRestore hasAccounts={accounts.length > 0} onRestored={() => setErasedAs(undefined)} />
      </Fragment>
      <Panel title="Erase" id="erase">
        <div class="row item">
          <p>Remove every account, call, tracked key and setting from this browser.</p>
          <ConfirmButton
            label="Erase everything…"
            confirm="Erase everything"
            question={`Erase all of Quota Watch’s data?${describeStopsEnding(accounts)}`}
            action={erase}
          />
          <span class="outcome" role="status">
            {erasedAs === source && accounts.length === 0 && "Everything was erased."}
          </span>
        </div>
      </Panel>
    </>
  );
}
