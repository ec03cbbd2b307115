import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Action, useAction } from "./actions";

interface Fields {
  text(name: string): string;
  /** Undefined unless the user changed it, so that a form cannot undo what was changed elsewhere. */
  changed(name: string): string | undefined;
}

interface FormProps {
  submit: (fields: Fields) => Promise<unknown>;
  button: string;
  /** Without it, what `submit` gives is shown. */
  done?: string;
  cancel?: () => void;
  children: ComponentChildren;
}

/** After a success its fields show what is stored again. After a refusal they keep what was typed. */
export function Form({ submit, button, done, cancel, children }: FormProps) {
  const { run, busy, outcome } = useAction();
  async function submitForm(form: HTMLFormElement) {
    const field = (name: string) => form.elements.namedItem(name) as HTMLInputElement;
    const result = await submit({
      text: (name) => field(name).value,
      changed: (name) => (field(name).value === field(name).defaultValue ? undefined : field(name).value),
    });
    form.reset();
    return done ?? result;
  }
  return (
    <form
      class="row"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        if (!busy) run(() => submitForm(form));
      }}
    >
      {children}
      <button type="submit" aria-disabled={busy}>
        {button}
      </button>
      {cancel && (
        <button type="button" onClick={cancel}>
          Cancel
        </button>
      )}
      {outcome}
    </form>
  );
}

interface FieldProps {
  label: string;
  name: string;
  value?: string | number | null;
  placeholder?: string;
  secret?: boolean;
  narrow?: boolean;
}

export function Field({ label, name, value, placeholder, secret, narrow }: FieldProps) {
  const shown = typeof value === "number" ? value.toLocaleString(undefined, UNGROUPED) : (value ?? "");
  const field = useRef<HTMLInputElement>(null);
  // The browser follows a new default only in a field that was never typed in.
  useLayoutEffect(() => {
    const { current } = field;
    if (!current) return;
    const isUnchanged = current.value === current.defaultValue;
    current.defaultValue = shown;
    if (isUnchanged) current.value = shown;
  }, [shown]);
  const input = { name, ref: field, placeholder, autocomplete: "off", spellcheck: false };
  return (
    <label class={narrow ? "field narrow" : "field"}>
      {label}
      <input {...input} type={(secret ? "password" : "text") as "text"} />
    </label>
  );
}

const UNGROUPED = { useGrouping: false, maximumFractionDigits: 6, numberingSystem: "latn" };

export function Switch(props: { on: boolean; set: (on: boolean) => Promise<unknown>; children: ComponentChildren }) {
  const { run, busy, outcome } = useAction();
  const [wanted, setWanted] = useState(props.on);
  return (
    <div class="switch">
      <label>
        <input
          type="checkbox"
          checked={busy ? wanted : props.on}
          onChange={({ currentTarget: { checked } }) => {
            setWanted(checked);
            run(() => props.set(checked));
          }}
        />
        <span>{props.children}</span>
      </label>
      {outcome}
    </div>
  );
}

/** For what cannot be undone: it asks first, with the focus on Cancel. */
export function ConfirmButton(props: { label: string; question: string; confirm: string; action: Action }) {
  const { run, outcome } = useAction();
  const [asking, setAsking] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  const cancel = useRef<HTMLButtonElement>(null);
  const questionId = useId();
  useLayoutEffect(() => cancel.current?.focus(), [asking]);

  function answer(yes: boolean) {
    setAsking(false);
    opener.current?.focus();
    if (yes) run(props.action);
  }
  return (
    <>
      <button type="button" ref={opener} aria-expanded={asking} onClick={() => setAsking(!asking)}>
        {props.label}
      </button>
      {asking && (
        <div
          class="confirm row"
          role="alertdialog"
          aria-labelledby={questionId}
          onKeyDown={(event) => event.key === "Escape" && answer(false)}
        >
          <p id={questionId}>{props.question} This cannot be undone.</p>
          <button type="button" class="danger" onClick={() => answer(true)}>
            {props.confirm}
          </button>
          <button type="button" ref={cancel} onClick={() => answer(false)}>
            Cancel
          </button>
        </div>
      )}
      {outcome}
    </>
  );
}
