import type { ComponentChildren } from "preact";
import { AccountCard } from "../shared/account-card";
import { linkTo } from "../shared/links";
import { SiteAccessButton } from "../shared/notices";
import { ScriptsStart } from "../shared/scripts-start";
import { Start } from "../shared/start";
import { useRead } from "./data/use-read";
import { PairingQuestion } from "./pairing-question";
import type { ViewProps } from "./parts/route";
import { TestNotification } from "./parts/test-notification";

const Step = ({ title, done, children }: { title: string; done?: boolean; children: ComponentChildren }) => (
  <li class={done ? "card panel done" : "card panel"}>
    <div class="row">
      <h2>{title}</h2>
      {done && <span class="tag">Done</span>}
    </div>
    {children}
  </li>
);

const MOST_CARDS = 4;

function FirstStep({ report, query }: ViewProps) {
  if (!query.paired || !report.relay?.connected) return <Start report={report} />;
  return (
    <section class="card start">
      <h2>Connected to the quota-watch command at {report.relay.origin}</h2>
      {report.accounts.length === 0 && <ScriptsStart report={report} />}
    </section>
  );
}

function FirstCards({ report: { accounts }, now }: ViewProps) {
  if (accounts.length === 0) return null;
  return (
    <div class="cards">
      {accounts.slice(0, MOST_CARDS).map((account) => (
        <AccountCard
          key={account.id}
          account={account}
          now={now}
          open={() => location.assign(linkTo("accounts", { account: account.id }).href)}
        />
      ))}
    </div>
  );
}

export function Welcome(props: ViewProps) {
  const { report, query, now } = props;
  const { value: isPinned } = useRead<boolean>(
    async (show) => show((await chrome.action.getUserSettings()).isOnToolbar),
    [now],
  );
  if (query.pair) return <PairingQuestion link={query.pair} report={report} />;
  return (
    <>
      <p class="lead">
        See what is left, how long it will last, and why a call was throttled. Your data stays on this computer.
      </p>
      <FirstStep {...props} />
      <FirstCards {...props} />
      <ol class="steps">
        <Step title="Pin the button" done={isPinned}>
          <p>Open the puzzle-piece menu on the toolbar and pin Quota Watch. Its badge shows when something is wrong.</p>
        </Step>
        <Step title="Allow site access" done={report.siteAccess}>
          <p>
            The browser shows a call only with access to the page that makes it. Only calls to these APIs are looked at.
          </p>
          {!report.siteAccess && (
            <div class="row">
              <SiteAccessButton />
            </div>
          )}
        </Step>
        <Step title="Try a notification">
          <TestNotification />
        </Step>
      </ol>
      <div class="row">
        <a class="button primary" {...linkTo("overview")}>
          Go to the overview
        </a>
      </div>
    </>
  );
}
