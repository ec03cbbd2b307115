import { useRef } from "preact/hooks";
import { AccountName } from "../../shared/account-card";
import { AccountDetail } from "../../shared/detail/account-detail";
import { Icon } from "../../shared/icon";
import { linkTo } from "../../shared/links";
import { accountOfKey, scopeOf, type ViewProps } from "../parts/route";
import { AccountCharts } from "./account-charts";

export function Accounts(props: ViewProps) {
  const { report, query, now } = props;
  const { accounts } = report;
  // With none named in the address, the one on screen stays, though a new name or a new account may change their order.
  const shownId = useRef<string>(undefined);
  const account = accountOfKey(accounts, query.account ?? shownId.current) ?? accounts[0];
  shownId.current = account?.id;
  return (
    <div class="indexed">
      <nav aria-label="Accounts">
        {accounts.map((each) => (
          <a
            key={each.id}
            {...linkTo("accounts", { ...scopeOf(query), account: each.id })}
            aria-current={each === account}
          >
            <span>
              {each.providerName} <span class="muted">{each.label}</span>
            </span>
            {each.status.level !== "ok" && <Icon name={each.status.level} />}
            {each.hidden && <span class="tag">Hidden</span>}
          </a>
        ))}
        <a {...linkTo("welcome")}>
          <Icon name="plus" /> Add a key or a script
        </a>
      </nav>
      {account && (
        <section class="sections account-page">
          <h2 class="name">
            <AccountName account={account} now={now} />
          </h2>
          <AccountDetail account={account} accounts={accounts} now={now}>
            <AccountCharts {...props} account={account} />
          </AccountDetail>
        </section>
      )}
    </div>
  );
}
