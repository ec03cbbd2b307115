import { type ComponentChild, type ComponentChildren, isValidElement } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../../core/utilities/errors";
import { oneClick } from "./double-click";
import { refreshReport } from "./live-report";

/** Text or markup that it resolves with is shown as its result. */
export type Action = () => Promise<unknown>;

/** Runs what the user asked for, and gives the words that say how it went. */
export function useAction() {
  const [state, setState] = useState<{ busy?: true; done?: ComponentChild; error?: string }>({});

  async function run(action: Action): Promise<void> {
    setState({ busy: true });
    try {
      const result = await action();
      await refreshReport();
      setState({ done: typeof result === "string" || isValidElement(result) ? result : undefined });
    } catch (error) {
      setState({ error: messageOf(error) });
    }
  }

  const outcome = (
    <span class={state.error ? "outcome failed" : "outcome"} role="status">
      {state.error ?? state.done}
    </span>
  );
  return { run, busy: state.busy === true, outcome };
}

interface Props {
  action: Action;
  children: ComponentChildren;
  look?: "primary" | "danger";
  label?: string;
}

export function ActionButton({ action, children, look, label }: Props) {
  const { run, busy, outcome } = useAction();
  // `disabled` would drop the keyboard's focus.
  return (
    <>
      <button
        type="button"
        class={look}
        aria-label={label}
        aria-disabled={busy}
        onClick={oneClick(() => busy || run(action))}
      >
        {children}
      </button>
      {outcome}
    </>
  );
}
