import { formatCredits } from "../../../../core/words/units";
import type { BalancePoint } from "../insights/balance-series";
import { Swatch, TimeChart } from "./time-chart";

function describePoint({ credits, atMost, likely, topUp, reset, runsOut }: BalancePoint): string[] {
  const left = `${formatCredits(credits ?? 0)} left`;
  const known = atMost ? `Up to ${left}` : left;
  return [
    credits !== null && (likely ? `Forecast: about ${left}` : known),
    likely && likely.low < likely.high && `likely ${formatCredits(likely.low)} to ${formatCredits(likely.high)}`,
    runsOut && "The credits are expected to run out",
    topUp && `Topped up by ${formatCredits(topUp)}`,
    reset && "The credits reset",
  ].filter((words) => typeof words === "string");
}

/** A line through the known values, broken at each unknown one. A lone value shows as a dot. */
const linePath = (values: (number | null)[], y: (value: number) => number) =>
  values
    .map((value, place) =>
      value === null ? "" : `${typeof values[place - 1] === "number" ? "L" : "M"}${place + 0.5} ${y(value)}h0`,
    )
    .join("");

export function BalanceChart({ label, points, now }: { label: string; points: BalancePoint[]; now: number }) {
  const present = points.findLastIndex(({ from }) => from <= now);
  const past = points.map(({ credits, likely }) => (likely ? null : credits));
  const ahead = points.map(({ credits }, place) => (place >= present ? credits : null));
  const band = points.flatMap(({ credits, likely }, place) =>
    place >= present && credits !== null ? { x: place + 0.5, low: credits, high: credits, ...likely } : [],
  );
  return (
    <TimeChart
      label={label}
      buckets={points}
      now={now}
      most={Math.max(...points.map(({ credits }) => credits ?? 0))}
      hasData={(index) => points[index]?.credits !== null || points[index]?.reset === true}
      describe={(index) => points.slice(index, index + 1).flatMap(describePoint)}
      marker={(index) =>
        points[index]?.topUp ? <Swatch of="top-up" /> : points[index]?.reset && <Swatch of="reset" />
      }
    >
      {(y) => (
        <>
          <polygon
            class="band"
            points={[
              ...band.map(({ x, high }) => `${x},${y(high)}`),
              ...band.map(({ x, low }) => `${x},${y(low)}`).reverse(),
            ].join(" ")}
          />
          <path class="line forecast" d={linePath(ahead, y)} />
          <path class="line" d={linePath(past, y)} />
          <path
            class="line dot"
            d={linePath(
              past.map((credits, place) => (place === present ? credits : null)),
              y,
            )}
          />
        </>
      )}
    </TimeChart>
  );
}
