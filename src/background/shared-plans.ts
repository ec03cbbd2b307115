import { canHaveBalance } from "../engine/records/key-kinds";
import type { AccountReport } from "../engine/report/report";
import type { GuardState } from "../formats/relay";
import { groupBy, highest } from "../utilities/lists";
import { toIso } from "../utilities/time";

// A relay has one plan for each provider, and the extension one for each account. The later choice holds.

type SharedPlan = GuardState["plans"][number];

const chosenAt = ({ plansChosenAt }: AccountReport) => Date.parse(plansChosenAt.at(-1) ?? "") || 0;

/** Where a provider's accounts are on different plans, none of them is the plan for all. */
export function plansToTell(accounts: readonly AccountReport[], relays: readonly SharedPlan[]): SharedPlan[] {
  const byProvider = groupBy(
    accounts.filter(({ plan }) => plan !== null),
    ({ provider }) => provider,
  );
  return [...byProvider].flatMap(([provider, planned]) => {
    const [{ plan }] = planned;
    const isNews = !relays.some((each) => each.provider === provider && each.plan === plan);
    const isAgreed = planned.every((account) => account.plan === plan);
    return plan !== null && isNews && isAgreed ? { provider, plan, setAt: highest(planned, chosenAt) } : [];
  });
}

/** A choice that was made here, for one account, must not come back as the plan of the others. */
export function plansToTake(accounts: readonly AccountReport[], relays: readonly SharedPlan[]) {
  return relays.flatMap(({ provider, plan, setAt }) => {
    const own = accounts.filter((account) => account.provider === provider && canHaveBalance(account));
    if (own.some(({ plansChosenAt }) => plansChosenAt.includes(toIso(setAt)))) return [];
    const outdated = own.filter((account) => account.plan !== plan && chosenAt(account) <= setAt);
    return outdated.map(({ id }) => ({ account: id, plan }));
  });
}
