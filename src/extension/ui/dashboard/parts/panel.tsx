import type { ComponentChildren, ComponentProps } from "preact";
import { Notice } from "../../shared/notices";

interface Props {
  title: string;
  id?: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export const Panel = ({ title, id, aside, children }: Props) => (
  <section class="card panel" id={id}>
    <div class="row">
      <h2>{title}</h2>
      {aside}
    </div>
    {children}
  </section>
);

/** What went wrong in reading the history, if anything did. */
export function ReadProblem({ error, damaged }: { error?: string; damaged?: boolean }) {
  if (!error && !damaged) return null;
  return (
    <Notice>
      <p>
        {error
          ? `The history could not be read: ${error}`
          : "A damaged record was left out, so these figures may be low."}
      </p>
    </Notice>
  );
}

/** A region with scroll bars of its own. */
export const Scroller = ({ label, ...props }: ComponentProps<"section"> & { label: string }) => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: it must take the focus for the keyboard to scroll it.
  <section class="scrolls" aria-label={label} tabIndex={0} {...props} />
);
