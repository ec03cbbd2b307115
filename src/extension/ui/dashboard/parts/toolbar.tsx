import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Query } from "../../../../core/formats/report";
import { historyStart, RANGE_NAMES, type Range } from "../../../../core/insights/range";
import { localDate } from "../../../../core/utilities/time";
import { accountTitle } from "../../../../core/words/units";
import { readRoute, setQuery, type ViewProps } from "./route";

type QueryInputProps = InputHTMLAttributes<HTMLInputElement> & {
  label: string;
  look: string;
  name: string;
  shown: string;
};

/** A filter that is typed, and lives in the address under `name`. It holds what the view is drawn by, except while typed in. */
export function QueryInput({ label, look, shown, ...input }: QueryInputProps) {
  const field = useRef<HTMLInputElement>(null);
  const inAddress = () => readRoute().query[input.name] ?? "";
  function follow(): void {
    const { current } = field;
    const isBeingTyped = current === document.activeElement && current?.value === inAddress();
    if (current && !isBeingTyped) current.value = shown;
  }
  useLayoutEffect(follow, [shown, inAddress()]);
  return (
    <label class={`field ${look}`}>
      <span class="unseen">{label}</span>
      <input
        {...input}
        ref={field}
        onInput={(event) => setQuery({ [input.name]: event.currentTarget.value })}
        onBlur={follow}
      />
    </label>
  );
}

interface SelectProps {
  label: string;
  name: string;
  value: string | undefined;
  options: [value: string, words: string][];
  choose?: (value: string) => void;
}

/** A filter that lives in the address under `name`. */
export function Select({
  label,
  name,
  value,
  options,
  choose = (chosen) => setQuery({ [name]: chosen }),
}: SelectProps) {
  const shown = options.some(([each]) => each === value) ? value : options[0]?.[0];
  return (
    <label class="field narrow">
      <span class="unseen">{label}</span>
      <select name={name} value={shown} onChange={(event) => choose(event.currentTarget.value)}>
        {options.map(([each, words]) => (
          <option key={each} value={each}>
            {words}
          </option>
        ))}
      </select>
    </label>
  );
}

interface ToolbarProps extends ViewProps {
  range: Range;
  isPeriodOnly?: boolean;
  children?: ComponentChildren;
}

export function Toolbar({ report, query, now, range, isPeriodOnly, children }: ToolbarProps) {
  const accounts = report.accounts.map((account): [string, string] => [account.id, accountTitle(account)]);
  const dates: Query = { from: localDate(range.from), to: localDate(Math.min(range.to - 1, now)) };
  return (
    <div class="row toolbar">
      {!isPeriodOnly && (
        <Select label="Account" name="account" value={query.account} options={[["", "All accounts"], ...accounts]} />
      )}
      <Select
        label="Period"
        name="range"
        value={range.id}
        options={Object.entries(RANGE_NAMES)}
        choose={(id) => setQuery({ range: id, ...(id === "custom" ? dates : { from: undefined, to: undefined }) })}
      />
      {range.id === "custom" &&
        Object.entries({ from: "First day", to: "Last day" }).map(([name, label]) => (
          <QueryInput
            key={name}
            label={label}
            look="narrow"
            type="date"
            name={name}
            shown={(range.problem ? query[name] : dates[name]) ?? ""}
            min={localDate(historyStart(now))}
            max={localDate(now)}
          />
        ))}
      {children}
      <span class="outcome failed" role="status">
        {range.problem && `${range.problem} Showing the last 30 days.`}
      </span>
    </div>
  );
}
