const SLIVER = 0.02;

/** How much of a gauge to fill. It looks empty or full only when it is. */
export function gaugeShare(value: number, full: number): number {
  if (value <= 0) return 0;
  if (value >= full) return 1;
  return Math.min(1 - SLIVER, Math.max(SLIVER, value / full));
}

/** The figures are always beside it in words, so it is hidden from screen readers. */
export const Gauge = ({ value, full, isBound }: { value: number; full: number; isBound?: boolean }) => (
  <span class={isBound ? "gauge bound" : "gauge"} aria-hidden="true">
    <span style={{ width: `${100 * gaugeShare(value, full)}%` }} />
  </span>
);
