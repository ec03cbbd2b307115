import { useState } from "preact/hooks";
import type { AccountReport } from "../../../core/figures/figures";
import type { Plan } from "../../../core/providers/provider";
import { useAction } from "./actions";
import { useProvider } from "./providers";
import { send } from "./send";

export function PlanChooser({ account, prompt }: { account: AccountReport; prompt: string }) {
  const { run, outcome } = useAction();
  const [asked, setAsked] = useState<Plan>();
  const { plans = [] } = useProvider(account);
  const current = plans.find(({ id }) => id === account.plan);
  // Only a balance typed this month reads differently after a change than after a slip.
  const typed = account.typedBalances.find(({ at }) => at >= account.periodStart);

  function setPlan({ id }: Plan, corrected?: boolean) {
    setAsked(undefined);
    return run(() => send({ type: "set-plan", account: account.id, plan: id, corrected }));
  }
  return (
    <>
      <fieldset class="row choices" aria-label="Plan">
        <span class="muted">{prompt}</span>
        {plans.map((plan) => (
          <button
            key={plan.id}
            type="button"
            aria-pressed={plan === current}
            onClick={() => (typed && current && plan !== current ? setAsked(plan) : setPlan(plan))}
          >
            {plan.name}
          </button>
        ))}
        {outcome}
      </fieldset>
      {asked && (
        <fieldset class="row choices" aria-label="Why the plan differs">
          <p role="status">Did you change plans, or pick the wrong one before?</p>
          <button type="button" onClick={() => setPlan(asked, false)}>
            I changed plans
          </button>
          <button type="button" onClick={() => setPlan(asked, true)}>
            I picked the wrong one
          </button>
        </fieldset>
      )}
    </>
  );
}
