import type { Sums } from "../../../../core/engine/derive/totals";
import type { Series } from "../../../../core/insights/summary";
import { creditsOf } from "../../../../core/utilities/lists";
import type { Span } from "../../../../core/utilities/time";
import { boundOf } from "../../../../core/words/account";
import { formatCredits, plural } from "../../../../core/words/units";
import { barsPath, TimeChart } from "./time-chart";

function describeSums(sums: Sums, isInexact: boolean): string[] {
  const { calls, estimated, elsewhere, unpriced } = sums;
  const inexact = isInexact && elsewhere > 0;
  return [
    `${boundOf({ sums, inexact })}${plural(creditsOf(sums), "credit")}, ${plural(calls, "call")}`,
    estimated > 0 && `${formatCredits(estimated)} estimated from the price list`,
    elsewhere > 0 && `${inexact ? "about " : ""}${formatCredits(elsewhere)} spent elsewhere`,
    unpriced > 0 && `${plural(unpriced, "call")} of unknown cost`,
  ].filter((words) => typeof words === "string");
}

interface Props {
  name: string;
  buckets: Span[];
  series: Series;
  inexact: boolean;
  now: number;
}

export function SpendChart({ name, buckets, series, inexact, now }: Props) {
  const bars = series.map((sums) => ({
    seen: sums ? sums.reported + sums.estimated : 0,
    all: sums ? creditsOf(sums) : 0,
  }));
  return (
    <TimeChart
      label={`${name} spend over time`}
      buckets={buckets}
      now={now}
      most={Math.max(...bars.map(({ all }) => all))}
      hasData={(index) => !!series[index]}
      describe={(index) => (series[index] ? describeSums(series[index], inexact) : [])}
    >
      {(y) => (
        <>
          <path class="seen" d={barsPath(bars.map(({ seen }) => ({ bottom: y(0), top: y(seen) })))} />
          <path class="elsewhere" d={barsPath(bars.map(({ seen, all }) => ({ bottom: y(seen), top: y(all) })))} />
        </>
      )}
    </TimeChart>
  );
}
