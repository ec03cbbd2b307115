import { useState } from "preact/hooks";
import type { AccountReport } from "../../engine/report/report";
import type { Plan } from "../../providers/provider";
import { formatCredits } from "../../utilities/words";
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
      {asked && current && typed && (
        <fieldset class="row choices" aria-label="Change or slip">
          <p role="status">
            Did your plan change after you typed {formatCredits(typed.credits)}? If you were already on {asked.name},
            then {current.name} was a slip, and what you typed stands.
          </p>
          <button type="button" onClick={() => setPlan(asked, false)}>
            I moved to {asked.name} since
          </button>
          <button type="button" onClick={() => setPlan(asked, true)}>
            It was a slip
          </button>
        </fieldset>
      )}
    </>
  );
}
