import type { Sums } from "../../../engine/derive/totals";
import { boundOf } from "../../../formats/account-words";
import type { ProviderSpend } from "../../../insights/breakdown";
import { creditsOf } from "../../../utilities/lists";
import { formatCredits, plural } from "../../../utilities/words";
import { barsPath, TimeChart } from "./time-chart";

const SOURCES = ["reported", "estimated", "elsewhere"] as const;

export const describeSources = (sums: Sums, inexact: boolean) =>
  SOURCES.filter((source) => sums[source] > 0).map(
    (source) => `${inexact && source === "elsewhere" ? "about " : ""}${formatCredits(sums[source])} ${source}`,
  );

export function SpendChart({
  name,
  summary,
  total: { inexact },
  isNamed,
  now,
}: ProviderSpend & { isNamed: boolean; now: number }) {
  const { buckets, series } = summary;
  const stacked = (sums: Sums | null, layers: number) =>
    SOURCES.slice(0, layers).reduce((credits, source) => credits + (sums?.[source] ?? 0), 0);
  return (
    <div>
      {isNamed && <h3>{name} credits</h3>}
      <TimeChart
        label={`${name} spend over time`}
        buckets={buckets}
        now={now}
        most={Math.max(...series.map((sums) => stacked(sums, SOURCES.length)))}
        hasData={(index) => !!series[index]}
        describe={(index) => {
          const sums = series[index];
          if (!sums) return [];
          const bound = boundOf({ sums, inexact: inexact && sums.elsewhere > 0 });
          const unpriced = sums.unpriced > 0 ? [`${plural(sums.unpriced, "call")} of unknown cost`] : [];
          return [
            `${bound}${plural(creditsOf(sums), "credit")}, ${plural(sums.calls, "call")}`,
            ...describeSources(sums, inexact),
            ...unpriced,
          ];
        }}
      >
        {(y) =>
          SOURCES.map((source, layer) => (
            <path
              key={source}
              class={source}
              d={barsPath(
                series.map((sums) => ({ bottom: y(stacked(sums, layer)), top: y(stacked(sums, layer + 1)) })),
              )}
            />
          ))
        }
      </TimeChart>
    </div>
  );
}
