import type { AlertKind } from "../../../../core/records/settings";
import { Switch } from "../../shared/controls";
import { linkTo } from "../../shared/links";
import { send } from "../../shared/send";
import type { ViewProps } from "../parts/route";
import { TestNotification } from "../parts/test-notification";
import { Part } from "./part";

const ALERT_WORDS: Record<AlertKind, string> = {
  throttle: "A call is throttled",
  error: "A key is refused, or a service has errors or gives no reply",
  retry: "A wait of over a minute has ended",
  "low-balance": "The balance is low",
  "running-out": "Credits will run out within three days",
  overage: "Overage has begun",
  budget: "Spend is over the daily budget, or calls are stopped at it",
  runaway: "Spend is far above the usual pace",
};

async function setAlert(kind: AlertKind, on: boolean) {
  // The report on screen may not hold a switch flipped a moment ago.
  await navigator.locks.request("alert-switches", async () => {
    const others = (await send({ type: "report" })).settings.alertsOff.filter((each) => each !== kind);
    await send({ type: "update-settings", alertsOff: on ? others : [...others, kind] });
  });
}

export const Alerts = ({ report: { settings } }: ViewProps) => (
  <>
    <Part>
      <fieldset>
        <legend>
          <b>Notify me when</b>
        </legend>
        {(Object.keys(ALERT_WORDS) as AlertKind[]).map((kind) => (
          <Switch key={kind} on={!settings.alertsOff.includes(kind)} set={(on) => setAlert(kind, on)}>
            {ALERT_WORDS[kind]}
          </Switch>
        ))}
      </fieldset>
      <p class="hint">
        Budgets, low-balance levels, mute and snooze are set for each <a {...linkTo("accounts")}>account</a>.
      </p>
    </Part>
    <Part>
      <TestNotification />
    </Part>
  </>
);
