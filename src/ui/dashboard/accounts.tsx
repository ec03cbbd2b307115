import { useRef } from "preact/hooks";
import { iconOf } from "../../formats/account-words";
import { AccountDetail } from "../shared/detail/account-detail";
import { Icon } from "../shared/icon";
import { linkTo } from "../shared/links";
import { accountOfKey, scopeOf, type ViewProps } from "./parts/route";
import { inNameOrder } from "./parts/toolbar";

export function Accounts({ report, query, now }: ViewProps) {
  const accounts = inNameOrder(report.accounts);
  // With none named in the address, the one on screen stays, though a new name or a new account may change their order.
  const shownId = useRef<string>(undefined);
  const account = accountOfKey(accounts, query.account ?? shownId.current) ?? accounts[0];
  shownId.current = account?.id;
  return (
    <div class="accounts">
      <nav aria-label="Accounts">
        {accounts.map((each) => (
          <a
            key={each.id}
            {...linkTo("accounts", { ...scopeOf(query), account: each.id })}
            aria-current={each === account}
          >
            <Icon name={iconOf(each)} />
            <span>
              {each.providerName} <span class="muted">{each.label}</span>
            </span>
            {each.hidden && <span class="tag">Hidden</span>}
          </a>
        ))}
      </nav>
      {account && <AccountDetail key={account.id} account={account} accounts={accounts} now={now} />}
    </div>
  );
}
