import "./forms.css";
import { type ComponentChildren, Fragment } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import { describeTrackingTrouble } from "../../../../core/words/account";
import { stepFor } from "../card-status";
import { useProvider } from "../providers";
import { SharingQuestion } from "../sharing-question";
import { Tabs } from "../tabs";
import { AccountFacts } from "./account-facts";
import { AccountAlerts, ManageAccount, MergeOffer } from "./account-settings";
import { BalanceSource, Tracking } from "./balance-source";

const TABS = { balance: "Balance", alerts: "Alerts and budget", account: "Account" };
type Tab = keyof typeof TABS;

/** Where the thing is that the account's card speaks of. */
function tabFor(account: AccountReport): Tab {
  if (account.stoppedUntil || account.status.kind === "budget") return "alerts";
  return describeTrackingTrouble(account) ? "account" : "balance";
}

interface Props {
  account: AccountReport;
  accounts: AccountReport[];
  now: number;
  /** Its use over time, under the balance. */
  children: ComponentChildren;
}

export function AccountDetail({ children, ...props }: Props) {
  const { account, accounts } = props;
  const [tab, setTab] = useState(() => tabFor(account));
  const step = stepFor(account, useProvider(account));
  const detail = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (step) detail.current?.querySelector<HTMLElement>(".account input")?.focus({ preventScroll: true });
  }, []);
  return (
    <div class="detail" ref={detail}>
      <Tabs label="Details" look="segments" tabs={Object.entries(TABS) as [Tab, string][]} chosen={tab} choose={setTab}>
        <Fragment key={account.id}>
          {tab === "balance" && (
            <>
              <BalanceSource {...props} />
              <AccountFacts {...props} />
              {children}
            </>
          )}
          {tab === "alerts" && <AccountAlerts {...props} />}
          {tab === "account" && (
            <>
              <SharingQuestion accounts={accounts} about={account} />
              <MergeOffer {...props} />
              <ManageAccount {...props} />
              <Tracking account={account} />
            </>
          )}
        </Fragment>
      </Tabs>
    </div>
  );
}
