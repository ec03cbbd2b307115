import { useState } from "preact/hooks";
import { isAllSpendKnown } from "../../../../core/figures/accounts";
import type { AccountReport } from "../../../../core/figures/figures";
import { planById } from "../../../../core/providers/provider";
import { canHaveBalance } from "../../../../core/records/key-kinds";
import { creditsOf } from "../../../../core/utilities/lists";
import {
  boundOfSpent,
  describeFullGauge,
  describeHeaderLimit,
  describeLikelyLeft,
  describeOutlook,
  describeReset,
  describeRuns,
  formatAge,
  periodName,
  usdOf,
} from "../../../../core/words/account";
import { formatCredits, formatDay, formatUsd, plural } from "../../../../core/words/units";
import { todayName } from "../account-card";
import { Switch } from "../controls";
import { formatDate, formatDateTime } from "../dates";
import { Facts } from "../facts";
import { PlanChooser } from "../plan-chooser";
import { useProvider } from "../providers";
import { send } from "../send";
import { TypedBalances } from "./balance-source";

interface Props {
  account: AccountReport;
  now: number;
}

export const ELSEWHERE = "“Spent elsewhere” is how much more the balance fell than the calls seen here cost.";

const withMoney = (credits: number, { usdPer1000 }: AccountReport) =>
  plural(credits, "credit") + (usdPer1000 === null ? "" : ` (${usdOf(credits, usdPer1000)})`);

function describeRange({ account: { forecast, runsOutAt }, now }: Props): string | undefined {
  if (!runsOutAt || !forecast?.earliestAt) return undefined;
  const earliest = formatDay(Date.parse(forecast.earliestAt), now);
  if (!forecast.latestAt) return `${earliest} at the earliest`;
  const latest = formatDay(Date.parse(forecast.latestAt), now);
  return earliest === latest ? undefined : `${earliest} to ${latest}`;
}

const describeLoad = ({ used, cap }: AccountReport["pressure"]["minute"]) =>
  (used > 0 || cap !== null) && plural(used, "call") + (cap === null ? "" : `. Your plan allows ${formatCredits(cap)}`);

function MoreFacts({ account, now }: Props) {
  const { spent, unpricedCalls, forecast, remaining, resetsAt, pressure, runs, headerLimits } = account;
  const named = headerLimits.map((each) => [
    each.kind === "rate" ? "Rate limit" : "Quota",
    describeHeaderLimit(each) + (each.resetsAt ? `, resets ${describeReset(each.resetsAt, now)}` : ""),
  ]);
  return (
    <details>
      <summary>More figures and limits</summary>
      <Facts
        of={{
          [`Used ${todayName(account, now)}`]: withMoney(account.spentToday, account),
          "Reported by the provider": spent.reported > 0 && formatCredits(spent.reported),
          "Estimated from the price list": spent.estimated > 0 && formatCredits(spent.estimated),
          "Spent elsewhere":
            spent.elsewhere > 0 && `${account.elsewhereInexact ? "about " : ""}${formatCredits(spent.elsewhere)}`,
          "Calls seen": formatCredits(account.calls),
          "Calls of unknown cost": unpricedCalls > 0 && formatCredits(unpricedCalls),
          "Likely left by now": describeLikelyLeft(account),
          "Could run out": describeRange({ account, now }),
          "Enough for":
            typeof forecast?.callsLeft === "number" &&
            `${remaining?.atMost ? "up to" : "about"} ${plural(forecast.callsLeft, "usual call")}`,
          "Time of the reset": resetsAt && !account.resetsToday && formatDateTime(Date.parse(resetsAt)),
          "Under way now": describeLoad(pressure.inFlight),
          "Counted this minute": describeLoad(pressure.minute),
          "Counted this second": describeLoad(pressure.second),
          ...Object.fromEntries(named),
          "Runs in 30 days": runs && `${describeRuns(runs)}, ${formatAge(runs.asOf, now)}`,
          "Pages per run": runs?.pagesPerRun !== undefined && `up to ${formatCredits(runs.pagesPerRun)}`,
          Schedules: runs?.schedulesAllowed === false ? "not in your plan" : runs?.schedules,
        }}
      />
      <p class="hint">
        {spent.elsewhere > 0 && `${ELSEWHERE} `}
        {describeFullGauge(account)}
      </p>
      <TypedBalances account={account} />
    </details>
  );
}

export function AccountFacts({ account, now }: Props) {
  const { forecast, bill, resetsAt, resetsToday, overageCredits, overageUsd, spent, status, runsOutAt } = account;
  const provider = useProvider(account);
  const plan = planById(provider, account.plan);
  const [isChanging, setIsChanging] = useState(!plan);
  const cheaper = bill?.cheaper && planById(provider, bill.cheaper.plan);
  const atLeast = account.overageAtLeast ? "at least " : "";
  const isOutlookTold = ["ok", "low", "running-out"].includes(status.kind);
  return (
    <section class="card sections" aria-label="Figures">
      {provider.plans && canHaveBalance(account) && isChanging && <PlanChooser account={account} prompt="Plan" />}
      {isChanging && plan?.yearlyPlanMonthlyUsd !== undefined && (
        <Switch
          on={account.paidYearly}
          set={(yearly) => send({ type: "set-plan", account: account.id, plan: plan.id, yearly })}
        >
          Paid by the year, at {formatUsd(plan.yearlyPlanMonthlyUsd)} a month
        </Switch>
      )}
      <Facts
        of={{
          Plan: plan && !isChanging && (
            <>
              {plan.name} ·{" "}
              <button type="button" class="link" aria-label="Change the plan" onClick={() => setIsChanging(true)}>
                Change
              </button>
            </>
          ),
          Resets: resetsToday
            ? "today"
            : resetsAt && `${formatDate(Date.parse(resetsAt))}, ${describeReset(resetsAt, now)}`,
          Forecast: runsOutAt && !isOutlookTold && describeOutlook(account, now),
          [`${isAllSpendKnown(account) ? "Used" : "Seen"} ${periodName(account, now)}`]:
            boundOfSpent(account) + withMoney(creditsOf(spent), account),
          "Usual use": forecast && `about ${formatCredits(Number(forecast.creditsPerDay.toPrecision(2)))} a day`,
          "Overage so far":
            overageCredits > 0 && atLeast + (bill ? formatUsd(overageUsd) : plural(overageCredits, "credit")),
          [bill?.projected ? "Expected bill" : "Bill so far"]:
            bill &&
            `${bill.projected ? "about " : atLeast}${formatUsd(bill.usd)} for ${plural(Math.round(bill.credits), "credit")}`,
        }}
      />
      {cheaper && bill?.cheaper && status.kind !== "overage" && (
        <p class="tip">
          {cheaper.name} would be cheaper: {formatUsd(bill.cheaper.usd)} instead of {formatUsd(bill.usd)}.
        </p>
      )}
      <MoreFacts account={account} now={now} />
    </section>
  );
}
