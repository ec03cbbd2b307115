import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Action, useAction } from "./actions";
import { oneClick } from "./double-click";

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

interface QuestionProps {
  /** The words on the button that says yes. */
  confirm: string;
  answer: (yes: boolean) => void;
  children: ComponentChildren;
}

/** Asks before something is done, with the focus on Cancel. */
export function Question({ confirm, answer, children }: QuestionProps) {
  const cancel = useRef<HTMLButtonElement>(null);
  const questionId = useId();
  useLayoutEffect(() => cancel.current?.focus(), []);
  return (
    <div
      class="confirm row"
      role="alertdialog"
      aria-labelledby={questionId}
      onKeyDown={(event) => event.key === "Escape" && answer(false)}
    >
      <p id={questionId}>{children}</p>
      <button type="button" class="danger" onClick={oneClick(() => answer(true))}>
        {confirm}
      </button>
      <button type="button" ref={cancel} onClick={oneClick(() => answer(false))}>
        Cancel
      </button>
    </div>
  );
}

interface ConfirmProps {
  label: string;
  /** For a screen reader, where several buttons have one label. */
  name?: string;
  question: string;
  confirm: string;
  action: Action;
}

/** For what cannot be undone: it asks first. */
export function ConfirmButton({ label, name, question, confirm, action }: ConfirmProps) {
  const { run, outcome } = useAction();
  const [asking, setAsking] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);

  function answer(yes: boolean) {
    setAsking(false);
    opener.current?.focus();
    if (yes) run(action);
  }
  return (
    <>
      <button
        type="button"
        ref={opener}
        aria-label={name}
        aria-expanded={asking}
        onClick={oneClick(() => setAsking(!asking))}
      >
        {label}
      </button>
      {asking && (
        <Question confirm={confirm} answer={answer}>
          {question} This cannot be undone.
        </Question>
      )}
      {outcome}
    </>
  );
}
