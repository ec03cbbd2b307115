import type { AccountReport } from "../../core/figures/figures";
import { canHaveBalance } from "../../core/records/key-kinds";
import type { GuardState } from "../../core/records/relay-guard";
import { groupBy } from "../../core/utilities/lists";

// A relay has one plan for each provider, and the extension one for each account. The later choice holds.

type SharedPlan = GuardState["plans"][number];

const chosenAt = ({ planChoice }: AccountReport) => Date.parse(planChoice?.at ?? "") || 0;

/** Where a provider's accounts are on different plans, none of them is the plan for all. Nor is one account's a guess at the others'. */
export function plansToTell(accounts: readonly AccountReport[], relays: readonly SharedPlan[]) {
  const plans: SharedPlan[] = [];
  const withdrawnPlans: string[] = [];
  const planned = accounts.filter(({ plan }) => plan !== null).sort((a, b) => chosenAt(b) - chosenAt(a));
  for (const [provider, [latest, ...others]] of groupBy(planned, (account) => account.provider)) {
    const { plan, planChoice } = latest;
    const relaysOwn = relays.find((each) => each.provider === provider);
    const isPlanUnknown = (account: AccountReport) =>
      account.provider === provider &&
      account.kind === "key" &&
      account.plan === null &&
      account.status.kind !== "idle";
    if (others.some((account) => account.plan !== plan)) {
      if (relaysOwn?.isFromBrowser) withdrawnPlans.push(provider);
    } else if (plan !== null && plan !== relaysOwn?.plan && (relaysOwn || !accounts.some(isPlanUnknown))) {
      plans.push({ provider, plan, setAt: chosenAt(latest), corrected: planChoice?.corrected });
    }
  }
  return { plans, withdrawnPlans };
}

/** A choice that was made in a browser, for one account, must not come back as the plan of the others. */
export function plansToTake(accounts: readonly AccountReport[], relays: readonly SharedPlan[]) {
  return relays.flatMap(({ provider, plan, setAt, isFromBrowser }) => {
    if (isFromBrowser) return [];
    const own = accounts.filter((account) => account.provider === provider && canHaveBalance(account));
    const outdated = own.filter((account) => account.plan !== plan && chosenAt(account) <= setAt);
    return outdated.map(({ id }) => ({ account: id, plan, isFromRelay: true }));
  });
}
