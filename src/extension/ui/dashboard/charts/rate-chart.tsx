import type { Series } from "../../../../core/insights/summary";
import type { Span } from "../../../../core/utilities/time";
import { formatCredits, plural } from "../../../../core/words/units";
import { barsPath, Swatch, TimeChart } from "./time-chart";

interface Props {
  label: string;
  buckets: Span[];
  /** Null where no call could have been seen. */
  series: Series;
  limit: number | null;
  /** The provider's rate window: "second" or "minute". */
  per: string;
  now: number;
}

export function RateChart({ label, buckets, series, limit, per, now }: Props) {
  return (
    <TimeChart
      label={label}
      buckets={buckets}
      now={now}
      most={Math.max(limit ?? 0, ...series.map((sums) => sums?.peak ?? 0))}
      hasData={(index) => !!series[index]}
      describe={(index) => {
        const { peak = 0, throttles = 0, calls = 0 } = series[index] ?? {};
        return [
          `${formatCredits(peak)} in the busiest ${per}`,
          `${plural(calls, "call")}, ${formatCredits(throttles)} throttled`,
        ];
      }}
      marker={(index) => !!series[index]?.throttles && <Swatch of="throttle" />}
    >
      {(y) => (
        <>
          <path class="peak" d={barsPath(series.map((sums) => ({ bottom: y(0), top: y(sums?.peak ?? 0) })))} />
          {limit !== null && <path class="line limit" d={`M0 ${y(limit)}H${buckets.length}`} />}
        </>
      )}
    </TimeChart>
  );
}
