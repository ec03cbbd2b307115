import type { ComponentChildren } from "preact";
import type { AccountReport } from "../../../core/figures/figures";
import { basesOf } from "../../../core/providers/requests";
import { describeChange, formatAge } from "../../../core/words/account";
import { blockedByWords } from "../../../core/words/stop";
import { accountTitle, plural } from "../../../core/words/units";
import { formatDateTime } from "../shared/dates";
import { Facts } from "../shared/facts";
import { Icon, type IconName } from "../shared/icon";
import { linkTo } from "../shared/links";
import { useWatchedProviders } from "../shared/providers";
import { describeCapIn, describeStop } from "../shared/stops";
import { Panel } from "./parts/panel";
import type { ViewProps } from "./parts/route";
import { describeRelay } from "./settings/scripts";

const Check = ({ icon, children }: { icon: IconName; children: ComponentChildren }) => (
  <li>
    <Icon name={icon} />
    <p>{children}</p>
  </li>
);

function StopCheck({ account }: { account: AccountReport }) {
  const { id, stoppedUntil, blockedBy } = account;
  if (!stoppedUntil && !blockedBy) return null;
  const blocked = blockedBy && blockedByWords(blockedBy);
  return (
    <Check icon="blocked">
      {stoppedUntil ? describeStop(account) : `${accountTitle(account)}: ${blocked?.headline}. ${blocked?.advice}`}{" "}
      <a {...linkTo("accounts", { account: stoppedUntil ? id : blockedBy?.account })}>Open the account</a>
    </Check>
  );
}

function Checks({ report }: ViewProps) {
  const { settings, siteAccess, notificationsBlocked, relay, tappedOrigins, setAside } = report;
  const keys = report.accounts.flatMap((account) => account.keys);
  const tracked = keys.filter((key) => key.tracked).length;
  const failing = keys.filter((key) => key.trackingError).length;
  return (
    <ul class="checks">
      <Check icon={settings.paused ? "warning" : "ok"}>Watching is {settings.paused ? "paused" : "on"}.</Check>
      <Check icon={siteAccess ? "ok" : "warning"}>Access to all sites is {siteAccess ? "allowed" : "missing"}.</Check>
      <Check icon={notificationsBlocked ? "warning" : "ok"}>
        {notificationsBlocked
          ? "Notifications are blocked. Allow them in the browser’s or the system’s settings."
          : "The browser allows notifications."}
      </Check>
      <Check icon={failing ? "warning" : tracked ? "ok" : "info"}>
        <a {...linkTo("settings", { section: "keys" })}>{tracked ? plural(tracked, "API key") : "No API key"}</a> added
        to read balances
        {failing > 0 && `; ${plural(failing, "key")} did not work`}.
      </Check>
      <Check icon={relay ? (relay.connected ? "ok" : "warning") : "info"}>
        {relay ? describeRelay(relay) : "Calls from scripts are not seen here."}{" "}
        <a {...linkTo("settings", { section: "scripts" })}>{relay ? "Scripts" : "Connect scripts"}</a>
      </Check>
      {report.accounts.map((account) => (
        <StopCheck key={account.id} account={account} />
      ))}
      {report.relayGuard.caps.map((cap) => (
        <Check key={cap.id} icon={cap.isRefusing ? "blocked" : "info"}>
          {describeCapIn(report, cap)}
        </Check>
      ))}
      {setAside.count > 0 && (
        <Check icon="warning">
          {plural(setAside.count, "record")} could not be read, and {setAside.count === 1 ? "is" : "are"} set aside. An
          update that can read them takes them in.
        </Check>
      )}
      {report.changes.map((change) => (
        <Check key={`${change.provider} ${change.endpoint}`} icon="warning">
          {describeChange(change)}
        </Check>
      ))}
      {settings.ignoredSites.length > 0 && (
        <Check icon="info">
          <a {...linkTo("settings", { section: "watching" })}>Ignored</a>: {settings.ignoredSites.join(", ")}.
        </Check>
      )}
      {tappedOrigins.length > 0 && (
        <Check icon="info">Costs are read from the replies on {tappedOrigins.join(", ")}.</Check>
      )}
    </ul>
  );
}

const REASONS = {
  "A script or a server made it.": (
    <>
      A browser cannot see those. <a {...linkTo("settings", { section: "scripts" })}>Connect scripts</a>
    </>
  ),
  "The page asked its own server, which called the API.": (
    <>
      Add that server’s address under <a {...linkTo("settings", { section: "addresses" })}>Your own server</a>.
    </>
  ),
  "It went to an API that is not listed above.": (
    <>
      Switch it on or describe it under <a {...linkTo("settings", { section: "providers" })}>More APIs</a>.
    </>
  ),
  "It was in a private window.":
    location.protocol === "moz-extension:"
      ? "Mozilla forbids an add-on to keep anything from a private window, so those calls are not counted."
      : "Allow the extension there in the browser’s settings. No site name is kept.",
  ...(location.protocol === "moz-extension:" && {
    "The page was opened from a file.": "Firefox does not show its calls to an add-on. Serve it from localhost.",
  }),
  "The site or script is ignored, or site access is missing.": "See the checks above.",
  "It was never sent.": "The browser answered it from its cache, or blocked it.",
  "It is there, but its cost is estimated or unknown.":
    "Its reply named no cost, was over 32 MB, or went to a web worker, where it cannot be read.",
};

export function Status(props: ViewProps) {
  const { lastPause } = props.report.history;
  const lastCalls = useWatchedProviders().map((provider) => {
    const times = props.report.accounts.flatMap(
      (account) => (account.provider === provider.id && account.lastCallAt) || [],
    );
    const last = times.sort().at(-1);
    return [
      // A definition can have any name.
      provider.kind === "defined" ? `${provider.name} (${provider.id})` : provider.name,
      <>
        <code>{basesOf(provider).join(", ")}</code> ·{" "}
        {last ? `last call ${formatAge(last, props.now)}` : "no call seen yet"}
      </>,
    ];
  });
  return (
    <>
      <Panel title="What is being watched">
        <Facts of={Object.fromEntries(lastCalls)} />
      </Panel>
      <Panel title="Checks">
        <Checks {...props} />
      </Panel>
      <Panel title="Why a call might be missing">
        {lastPause && !props.report.settings.paused && (
          <p>
            <b>Watching was paused.</b>{" "}
            <span class="muted">
              The last pause was {formatDateTime(lastPause.from, lastPause.to)}. Its calls were not counted.
            </span>
          </p>
        )}
        {Object.entries(REASONS).map(([reason, remedy]) => (
          <p key={reason}>
            <b>{reason}</b> <span class="muted">{remedy}</span>
          </p>
        ))}
      </Panel>
    </>
  );
}
