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
