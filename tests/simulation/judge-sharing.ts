import assert from "node:assert/strict";
import { groupBy } from "../../src/core/utilities/lists";
import { between, evidenceOn, keysOf, sum } from "./evidence";
import { exempt } from "./exemptions";

/** The dashboard's sum over one customer's accounts holds no spend elsewhere that is also a call of one of them, or another's fall. */
function judgeSum(life, accounts, views) {
  const { unseen, inexact, balances, customers } = evidenceOn(life, keysOf(accounts));
  if (exempt("a wrong merge", customers.length > 1)) return;
  if (
    exempt(
      "a typed slip",
      balances.some(({ isSlip }) => isSlip),
    )
  )
    return;
  if (exempt("a plan that was not told", customers[0].planChanges.length > 0)) return;
  const { credits, chart, csv } = views.over(accounts);
  const ofCalls = sum(
    accounts,
    (account) => views.of(account).csv.ever.reported + views.of(account).csv.ever.estimated,
  );
  between(0, credits - ofCalls, sum(unseen) + sum(inexact), "spend elsewhere in the sum over one customer's accounts");
  between(credits, chart, credits, "the chart's sum over them");
  between(ofCalls, csv, credits, "the CSV's sum over them");
}

/** Whatever the one has had left is over twice the most that the other has. */
function isFarAbove(life, account, other) {
  const [high, low] = [account, other].map((each) => evidenceOn(life, keysOf([each])));
  if (account.provider === "scout" || high.balances.length === 0 || low.balances.length === 0) return false;
  const least = Math.min(...high.balances.map(({ balance }) => balance)) - sum(high.shown);
  return least > 2 * (Math.max(...low.balances.map(({ balance }) => balance)) + sum(low.shown));
}

/** No sum counts a credit twice, and nothing is asked that has been answered or is plain to see. */
export function judgeSharing(life, accounts, views) {
  const customerOf = (account) => life.world.customerOf(keysOf([account])[0]);
  for (const ofCustomer of groupBy(accounts, customerOf).values()) {
    if (ofCustomer.length > 1) judgeSum(life, ofCustomer, views);
  }
  for (const account of accounts) {
    for (const other of accounts.filter(({ id }) => account.mayShareWith.includes(id))) {
      assert(other.mayShareWith.includes(account.id), "a question is asked of one side only");
      assert(
        !isFarAbove(life, account, other),
        `${account.label} and ${other.label} are asked about, though far apart`,
      );
    }
  }
}
