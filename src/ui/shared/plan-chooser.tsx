import type { AccountReport } from "../../engine/report/report";
import { useAction } from "./actions";
import { useProvider } from "./providers";
import { send } from "./send";

export function PlanChooser({ account, prompt }: { account: AccountReport; prompt: string }) {
  const { run, outcome } = useAction();
  return (
    <fieldset class="row choices" aria-label="Plan">
      <span class="muted">{prompt}</span>
      {useProvider(account).plans?.map(({ id, name }) => (
        <button
          key={id}
          type="button"
          aria-pressed={account.plan === id}
          onClick={() => run(() => send({ type: "set-plan", account: account.id, plan: id }))}
        >
          {name}
        </button>
      ))}
      {outcome}
    </fieldset>
  );
}
