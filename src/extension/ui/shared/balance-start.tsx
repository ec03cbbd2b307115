import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { KeyOwner, Report } from "../../../core/formats/report";
import { useAction } from "./actions";
import { ownersOf } from "./key-owners";
import { refreshReport } from "./live-report";
import { send } from "./send";

/** A key goes only to the provider on the button that is pressed. Enter presses it only where there is just one. */
export function BalanceStart({ report, onAdded }: { report: Report; onAdded?: () => void }) {
  const [key, setKey] = useState("");
  const { run, busy, outcome } = useAction();
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  const { owners, isCertain } = ownersOf(key, report.keyOwners);

  function add({ id }: KeyOwner): void {
    if (busy) return;
    run(async () => {
      await send({ type: "add-key", provider: id, key });
      setKey("");
      await refreshReport();
      onAdded?.();
    });
  }
  function submit(event: Event): void {
    event.preventDefault();
    if (isCertain && owners[0]) add(owners[0]);
  }
  const notAsked = owners.filter(({ givesBalance }) => !givesBalance);
  return (
    <form onSubmit={submit}>
      <label class="field">
        Paste an API key
        <input
          ref={field}
          name="key"
          type="password"
          autocomplete="off"
          spellcheck={false}
          value={key}
          onInput={(event) => setKey(event.currentTarget.value)}
        />
      </label>
      <div class="row">
        {owners.length > 0 && !isCertain && <span class="muted">Whose key is it?</span>}
        {owners.map((owner) => (
          <button
            key={owner.id}
            type="button"
            class={isCertain ? "primary" : undefined}
            aria-disabled={busy}
            onClick={() => add(owner)}
          >
            {isCertain ? `Get my ${owner.name} balance` : owner.name}
          </button>
        ))}
        {outcome}
      </div>
      <p class="muted">
        The key stays in this browser, and is sent only to the provider that you press. Reading a balance is free.
        {notAsked.map(({ name }) => ` ${name} does not report one, so its card asks for your plan.`)}
      </p>
    </form>
  );
}
