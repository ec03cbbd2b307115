import type { ComponentChildren } from "preact";

/** One part of a section's card, with a line between it and the next. */
export const Part = ({ id, children }: { id?: string; children: ComponentChildren }) => (
  <div class="sections part" id={id}>
    {children}
  </div>
);
