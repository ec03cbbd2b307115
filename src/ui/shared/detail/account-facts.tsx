import { planById } from "../../../engine/derive/plans";
import { canHaveBalance } from "../../../engine/records/key-kinds";
import type { AccountReport } from "../../../engine/report/report";
import {
  activeIncident,
  boundOfSpent,
  describeFullGauge,
  describeHeaderLimit,
  describeLikelyLeft,
  describeOutlook,
  describeReset,
  describeRuns,
  describeUnknownSpend,
  formatAge,
  isOutOfCredits,
  periodName,
  usdOf,
} from "../../../formats/account-words";
import { creditsOf } from "../../../utilities/lists";
import { formatCredits, formatDay, formatUsd, plural } from "../../../utilities/words";
import { formatDateTime } from "../dates";
import { Facts } from "../facts";
import { linkTo } from "../links";
import { useProvider } from "../providers";
import { Gauge } from "../small-charts";

interface Props {
  account: AccountReport;
  now: number;
}

export function CurrentTrouble({ account }: Props) {
  const incident = activeIncident(account);
  if (!incident && !account.status.advice) return null;
  return (
    <section>
      <h3>What to do</h3>
      <p>{account.status.advice}</p>
      {incident && (
        <p>
          <a {...linkTo("throttles", { incident: incident.id })}>
            {plural(incident.count, "call")} {incident.status ? `refused with ${incident.status}` : "with no reply"} on{" "}
            {incident.endpoint}
          </a>
        </p>
      )}
    </section>
  );
}

export function SpendFacts({ account }: Props) {
  const { spent, usdPer1000, unpricedCalls } = account;
  const withMoney = (credits: number) =>
    plural(credits, "credit") + (usdPer1000 === null ? "" : ` (${usdOf(credits, usdPer1000)})`);
  return (
    <section>
      <h3>Spent {periodName(account, Date.now())}</h3>
      <Facts
        of={{
          Total: boundOfSpent(account) + withMoney(creditsOf(spent)),
          "Reported by the provider": formatCredits(spent.reported),
          "Estimated from the price list": spent.estimated > 0 && formatCredits(spent.estimated),
          "Spent elsewhere":
            spent.elsewhere > 0 && `${account.elsewhereInexact ? "about " : ""}${formatCredits(spent.elsewhere)}`,
          Calls: formatCredits(account.calls),
          "Calls of unknown cost": unpricedCalls > 0 && formatCredits(unpricedCalls),
          Today: withMoney(account.spentToday),
        }}
      />
      {spent.elsewhere > 0 && <p class="hint">“Elsewhere” is a fall in the balance that no call seen explains.</p>}
    </section>
  );
}

function describeRange({ account: { forecast, runsOutAt }, now }: Props): string | undefined {
  if (!runsOutAt || !forecast?.earliestAt) return undefined;
  const earliest = formatDay(Date.parse(forecast.earliestAt), now);
  if (!forecast.latestAt) return `${earliest} at the earliest`;
  const latest = formatDay(Date.parse(forecast.latestAt), now);
  return earliest === latest ? undefined : `${earliest} to ${latest}`;
}

export function OutlookFacts({ account, now }: Props) {
  const { forecast, bill, resetsAt, resetsToday, remaining, overageCredits, overageUsd } = account;
  const provider = useProvider(account);
  if (!canHaveBalance(account) || !(remaining || resetsAt)) return null;
  const cheaper = bill?.cheaper && planById(provider, bill.cheaper.plan);
  const atLeast = account.overageAtLeast ? "at least " : "";
  const fullGauge = describeFullGauge(account);
  const runsOut = forecast && describeOutlook(account, now);
  return (
    <section>
      <h3>Outlook</h3>
      <Facts
        of={{
          "Not known": describeUnknownSpend(account),
          Forecast: !!remaining?.credits && !isOutOfCredits(account) && (runsOut ?? "Needs two days of use"),
          "Likely left by now": describeLikelyLeft(account),
          "Likely range": describeRange({ account, now }),
          Pace: forecast && `about ${plural(Number(forecast.creditsPerDay.toPrecision(2)), "credit")} a day`,
          "Calls left at the usual cost":
            typeof forecast?.callsLeft === "number" &&
            `${remaining?.atMost ? "at most" : "about"} ${formatCredits(forecast.callsLeft)}`,
          Resets: resetsToday
            ? "today"
            : resetsAt && `${formatDateTime(Date.parse(resetsAt))}, ${describeReset(resetsAt, now)}`,
          "Overage so far":
            overageCredits > 0 && atLeast + (bill ? formatUsd(overageUsd) : plural(overageCredits, "credit")),
          [bill?.projected ? "Projected bill" : "Bill so far"]:
            bill &&
            `${bill.projected ? "about " : atLeast}${formatUsd(bill.usd)} for ${plural(Math.round(bill.credits), "credit")}`,
        }}
      />
      {cheaper && bill?.cheaper && (
        <p class="tip">
          {cheaper.name} would be cheaper: {formatUsd(bill.cheaper.usd)} instead of {formatUsd(bill.usd)}.
        </p>
      )}
      {fullGauge && <p class="hint">{fullGauge}</p>}
    </section>
  );
}

function Load({ used, cap }: { used: number; cap: number | null }) {
  if (cap === null) {
    return (
      <>
        {formatCredits(used)} <span class="muted">(no cap seen)</span>
      </>
    );
  }
  return (
    <span class="load">
      {formatCredits(used)} of {formatCredits(cap)} <Gauge value={used} full={cap} />
    </span>
  );
}

export function LimitFacts({ account: { pressure, runs, headerLimits }, now }: Props) {
  const named = headerLimits.map((each) => [
    each.kind === "rate" ? "Rate limit" : "Quota",
    describeHeaderLimit(each) + (each.resetsAt ? `, resets ${describeReset(each.resetsAt, now)}` : ""),
  ]);
  return (
    <section>
      <h3>Limits</h3>
      <Facts
        of={{
          "In flight": <Load {...pressure.inFlight} />,
          "This minute": <Load {...pressure.minute} />,
          "This second": <Load {...pressure.second} />,
          ...Object.fromEntries(named),
          "Runs in 30 days": runs && `${describeRuns(runs)}, ${formatAge(runs.asOf, now)}`,
          "Pages per run": runs?.pagesPerRun !== undefined && `up to ${formatCredits(runs.pagesPerRun)}`,
          Schedules: runs?.schedulesAllowed === false ? "not in your plan" : runs?.schedules,
        }}
      />
    </section>
  );
}
