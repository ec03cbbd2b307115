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

const HEIGHT = 26;
const STEP = 6;

/** A day with no data is a dot; a day with no spend is a flat bar. */
export function Sparkline({ days }: { days: (number | null)[] }) {
  const most = Math.max(1, ...days.map((credits) => credits ?? 0));
  const bars = days.map((credits, day) => {
    if (credits === null) return `M${day * STEP + 1.5} ${HEIGHT}v-1h1v1z`;
    return `M${day * STEP} ${HEIGHT}v-${credits > 0 ? 2 + ((HEIGHT - 2) * credits) / most : 1}h4V${HEIGHT}z`;
  });
  return (
    <svg class="sparkline" width={days.length * STEP - 2} height={HEIGHT} role="img">
      <title>{`Spend on each of the last ${days.length} days: ${days.map((credits) => credits ?? "no data").join(", ")}`}</title>
      <path d={bars.slice(0, -1).join("")} opacity="0.45" />
      <path d={bars.at(-1)} />
    </svg>
  );
}
