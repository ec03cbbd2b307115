import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

interface Props<Id> {
  label: string;
  look: string;
  tabs: [id: Id, title: ComponentChildren][];
  chosen: Id;
  choose: (id: Id) => void;
  /** What the chosen tab holds. */
  children: ComponentChildren;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function Tabs<Id extends string>({ label, look, tabs, chosen, choose, children }: Props<Id>) {
  const chosenId = useId();
  function move({ key, currentTarget }: KeyboardEvent, place: number): void {
    if (!STEPS[key]) return;
    const next = [...((currentTarget as Element).parentElement?.children ?? [])].at((place + STEPS[key]) % tabs.length);
    (next as HTMLElement).focus();
    (next as HTMLElement).click();
  }
  return (
    <>
      <div class={look} role="tablist" aria-label={label}>
        {tabs.map(([id, title], place) => (
          <button
            key={id}
            type="button"
            role="tab"
            id={id === chosen ? chosenId : undefined}
            aria-selected={id === chosen}
            tabIndex={id === chosen ? 0 : -1}
            onClick={() => choose(id)}
            onKeyDown={(event) => move(event, place)}
          >
            {title}
          </button>
        ))}
      </div>
      <div role="tabpanel" aria-labelledby={chosenId}>
        {children}
      </div>
    </>
  );
}
