import "./forms.css";
import type { AccountReport } from "../../../engine/report/report";
import { AccountCard } from "../account-card";
import { SharingQuestion } from "../sharing-question";
import { CurrentTrouble, LimitFacts, OutlookFacts, SpendFacts } from "./account-facts";
import { AccountAlerts, ManageAccount, MergeOffer } from "./account-settings";
import { BalanceSource } from "./balance-source";

export function AccountDetail(props: { account: AccountReport; accounts: AccountReport[]; now: number }) {
  const balanceSource = <BalanceSource key="balance" account={props.account} />;
  const facts = [
    <OutlookFacts key="outlook" {...props} />,
    <SpendFacts key="spend" {...props} />,
    <LimitFacts key="limits" {...props} />,
  ];
  return (
    <div class="detail">
      <div>
        <AccountCard account={props.account} now={props.now} />
        <SharingQuestion accounts={props.accounts} about={props.account} />
        <MergeOffer {...props} />
        <div class="card sections">
          <CurrentTrouble {...props} />
          {props.account.remaining ? [...facts, balanceSource] : [balanceSource, ...facts]}
        </div>
      </div>
      <div class="card sections">
        <AccountAlerts {...props} />
        <ManageAccount {...props} />
      </div>
    </div>
  );
}
