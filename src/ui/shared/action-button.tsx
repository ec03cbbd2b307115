import type { ComponentChildren } from "preact";
import { type Action, useAction } from "./use-action";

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
      <button type="button" class={look} aria-label={label} aria-disabled={busy} onClick={() => busy || run(action)}>
        {children}
      </button>
      {outcome}
    </>
  );
}
