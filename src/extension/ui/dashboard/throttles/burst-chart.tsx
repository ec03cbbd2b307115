import { RUN_WINDOW_MS } from "../../../../core/records/outcome";
import { highest } from "../../../../core/utilities/lists";
import { SECOND_MS } from "../../../../core/utilities/time";
import { formatCredits, perWindow } from "../../../../core/words/units";
import { formatDate } from "../../shared/dates";
import { barsPath, Legend, TimeChart } from "../charts/time-chart";
import type { Bar } from "./burst";

interface Props {
  bars: Bar[];
  /** 0 for calls in flight. */
  windowMs: number;
  limit: number | null;
  /** Some calls count for more than one. */
  isWeighted: boolean;
  /** Nothing is known of the time before. */
  watchedSince: number;
}

function titleOf({ windowMs, isWeighted }: Props): string {
  if (windowMs === RUN_WINDOW_MS) return "Runs seen here, added up over 30 days";
  if (windowMs === 0) return "Calls going at once";
  const window = perWindow(windowMs).replace(/^(an?|in) /, "");
  return `${isWeighted ? "What the calls counted as" : "Calls"} in the ${window} before each moment`;
}

/** As fine as it takes to tell the bars apart. */
function startFormatter({ bars: [first], windowMs }: Props): (at: number) => string {
  if (windowMs === RUN_WINDOW_MS) return formatDate;
  const fractionalSecondDigits = first && first.to - first.from < SECOND_MS ? 2 : undefined;
  const clock = { hour: "numeric", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
  return new Intl.DateTimeFormat(undefined, { ...clock, fractionalSecondDigits }).format;
}

export function BurstChart(props: Props) {
  const { bars, limit, watchedSince } = props;
  const title = titleOf(props);
  return (
    <div class="burst-chart">
      <div class="row">
        <p class="muted">{title}</p>
        <Legend
          of={{
            passed: "Passed",
            refused: "Refused",
            limit: limit !== null && `Your plan’s limit: ${formatCredits(limit)}`,
          }}
        />
      </div>
      <TimeChart
        label={title}
        buckets={bars}
        now={Number.POSITIVE_INFINITY}
        most={Math.max(
          limit ?? 0,
          highest(bars, ({ passed, refused }) => passed + refused),
        )}
        hasData={(index) => (bars[index]?.to ?? 0) > watchedSince}
        describe={(index) => [
          `${formatCredits(bars[index]?.passed ?? 0)} passed`,
          `${formatCredits(bars[index]?.refused ?? 0)} refused`,
        ]}
        formatStart={startFormatter(props)}
      >
        {(y) => (
          <>
            <path class="passed" d={barsPath(bars.map(({ passed }) => ({ bottom: y(0), top: y(passed) })))} />
            <path
              class="refused"
              d={barsPath(bars.map(({ passed, refused }) => ({ bottom: y(passed), top: y(passed + refused) })))}
            />
            {limit !== null && <path class="line limit" d={`M0 ${y(limit)}H${bars.length}`} />}
          </>
        )}
      </TimeChart>
    </div>
  );
}
