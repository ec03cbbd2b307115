import { byTrouble } from "../../../../core/figures/accounts";
import { routeHash } from "../../../../core/formats/report";
import { plural } from "../../../../core/words/units";
import { AccountCard } from "../../shared/account-card";
import { linkTo } from "../../shared/links";
import { SharingQuestion } from "../../shared/sharing-question";
import { chosenAccounts, scopeOf, type ViewProps } from "../parts/route";
import { Spend } from "./spend";

const MOST_CARDS = 6;

export function Overview(props: ViewProps) {
  const { report, query, now } = props;
  const accounts = chosenAccounts(report, query);
  const leftOut = accounts.toSorted(byTrouble).slice(MOST_CARDS);
  return (
    <>
      <div class="cards">
        {accounts
          .filter((account) => !leftOut.includes(account))
          .map((account) => (
            <AccountCard
              key={account.id}
              account={account}
              now={now}
              open={() => location.assign(routeHash("accounts", { ...scopeOf(query), account: account.id }))}
            />
          ))}
      </div>
      {leftOut[0] && (
        <p>
          <a {...linkTo("accounts", { ...scopeOf(query), account: leftOut[0].id })}>
            {plural(leftOut.length, "more account")}
          </a>
        </p>
      )}
      <SharingQuestion accounts={accounts} />
      <Spend {...props} />
    </>
  );
}
