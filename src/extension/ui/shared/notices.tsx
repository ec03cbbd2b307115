import type { ComponentChildren } from "preact";
import type { Report } from "../../../core/formats/report";
import { ActionButton } from "./actions";
import { Icon, type IconName } from "./icon";
import type { Live } from "./live-report";
import { send } from "./send";
import { describeCapIn } from "./stops";

export const Notice = ({ icon = "warning", children }: { icon?: IconName; children: ComponentChildren }) => (
  <div class="notice">
    <Icon name={icon} />
    {children}
  </div>
);

async function requestSiteAccess(): Promise<void> {
  const granted = await chrome.permissions.request({ origins: ["http://*/*", "https://*/*"] });
  if (!granted) throw new Error("Access was not given.");
}

export const SiteAccessButton = () => (
  <ActionButton look="primary" action={requestSiteAccess}>
    Allow site access
  </ActionButton>
);

/** A cap can refuse a provider's very first call. */
const capsWithNoCard = ({ relayGuard, accounts }: Report) =>
  relayGuard.caps.filter(
    ({ id, isRefusing }) => isRefusing && !accounts.some(({ relayCaps }) => relayCaps.some((cap) => cap.id === id)),
  );

/** Whatever keeps the figures from being whole. */
export function Notices({ report, failure }: Live) {
  const problems = report?.problems ?? [];
  return (
    <div class="notices" role="status">
      {failure && !problems.some(({ message }) => message === failure) && (
        <Notice>
          <p>
            {report && "These figures may be out of date. "}
            {failure}
          </p>
        </Notice>
      )}
      {problems.map(({ kind, message }) => (
        <Notice key={kind}>
          <p>{message}</p>
          {kind === "set-aside" && (
            <ActionButton action={() => send({ type: "dismiss-set-aside" })}>Dismiss</ActionButton>
          )}
        </Notice>
      ))}
      {report?.siteAccess === false && (
        <Notice>
          <p>
            Without site access, calls from pages are not seen
            {report.accounts.some(({ stop }) => stop) && ", nor stopped at a budget"}.
          </p>
          <SiteAccessButton />
        </Notice>
      )}
      {report &&
        capsWithNoCard(report).map((cap) => (
          <Notice key={cap.id} icon="blocked">
            <p>{describeCapIn(report, cap)}</p>
          </Notice>
        ))}
      {report?.settings.paused && (
        <Notice icon="info">
          <p>Watching is paused. Calls are not being counted.</p>
          <ActionButton action={() => send({ type: "update-settings", paused: false })}>Resume</ActionButton>
        </Notice>
      )}
    </div>
  );
}
