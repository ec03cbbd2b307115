import { useRef } from "preact/hooks";
import { localDate, MINUTE_MS } from "../../../../core/utilities/time";
import { useAction } from "../../shared/actions";

interface Props {
  label: string;
  busyLabel?: string;
  take: (file: File) => Promise<unknown>;
}

/** Asks for a JSON file. */
export function FileButton({ label, busyLabel = label, take }: Props) {
  const picker = useRef<HTMLInputElement>(null);
  const { run, busy, outcome } = useAction();
  return (
    <>
      <button type="button" aria-disabled={busy} onClick={() => busy || picker.current?.click()}>
        {busy ? busyLabel : label}
      </button>
      <input
        ref={picker}
        type="file"
        accept=".json,application/json"
        hidden
        onChange={({ currentTarget }) => {
          const file = currentTarget.files?.[0];
          // Emptied, so that choosing the same file again is a change too.
          currentTarget.value = "";
          if (file) run(() => take(file));
        }}
      />
      {outcome}
    </>
  );
}

export function download(file: Blob, what: string, extension: string): void {
  const href = URL.createObjectURL(file);
  const name = `quota-watch-${what}-${localDate(Date.now())}.${extension}`;
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE_MS);
}
