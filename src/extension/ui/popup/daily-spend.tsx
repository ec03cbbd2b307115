import type { AccountReport } from "../../../core/figures/figures";
import { localDayStart } from "../../../core/utilities/time";
import { formatCredits } from "../../../core/words/units";
import { formatDate } from "../shared/dates";
import { linkTo } from "../shared/links";

const HEIGHT = 44;

/** From the first day that was watched. A day with no spend is a flat bar, and one with no data is empty. */
export function DailySpend({ account: { id, dailySpend }, now }: { account: AccountReport; now: number }) {
  const days = dailySpend.slice(dailySpend.findIndex((credits) => credits !== null));
  const history = <a {...linkTo("accounts", { account: id })}>History</a>;
  if (days.length < 2) return history;
  const most = Math.max(1, ...days.map((credits) => credits ?? 0));
  const half = (0.38 * days.length) / dailySpend.length;
  const bars = days.map((credits, day) =>
    credits === null
      ? ""
      : `M${day + 0.5 - half} ${HEIGHT}v-${1 + ((HEIGHT - 1) * credits) / most}h${2 * half}V${HEIGHT}z`,
  );
  return (
    <section class="card sections">
      <div class="title">
        <h2>Last {days.length} days</h2>
        {history}
      </div>
      <div class="daily">
        <span>{formatCredits(most)}</span>
        <svg viewBox={`0 0 ${days.length} ${HEIGHT}`} preserveAspectRatio="none" role="img">
          <title>{`Credits used on each day: ${days.map((credits) => credits ?? "no data").join(", ")}`}</title>
          <path d={bars.join("")} />
        </svg>
        <p>
          <span>{formatDate(localDayStart(now, 1 - days.length))}</span> <span>Today</span>
        </p>
      </div>
    </section>
  );
}
