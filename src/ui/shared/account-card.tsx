import type { ComponentChildren } from "preact";
import { formatCredits } from "../../core/report/format";
import type { AccountReport } from "../../core/report/report";
import { creditsOf } from "../../core/totals/sum-totals";
import { providerById } from "../../providers/registry";
import {
  activeIncident,
  canHaveBalance,
  describeOutlook,
  describeRetry,
  describeRuns,
  describeSource,
  formatAge,
  isOutOfCredits,
  periodName,
} from "./account-words";
import { Gauge } from "./gauge";
import { Icon } from "./icon";
import { PlanChooser } from "./plan-chooser";
import { Sparkline } from "./sparkline";

interface Props {
  account: AccountReport;
  now: number;
}

function Figure({ account }: Pick<Props, "account">) {
  const { remaining, allowance, calls } = account;
  if (isOutOfCredits(account)) return <strong class="words">Out of credits</strong>;
  if (remaining) {
    return (
      <>
        {remaining.atMost && remaining.credits > 0 && "At most "}
        <strong>{formatCredits(remaining.credits)}</strong> left
        {allowance !== null && allowance >= remaining.credits && ` of ${formatCredits(allowance)}`}
      </>
    );
  }
  const countsCalls = account.kind === "rejected";
  return (
    <>
      <strong>{formatCredits(countsCalls ? calls : creditsOf(account.spent))}</strong>
      {` ${countsCalls ? `call${calls === 1 ? "" : "s"}` : "spent"} ${periodName(account)}`}
    </>
  );
}

function sourceLine({ account, now }: Props): string {
  const incident = activeIncident(account);
  if (incident && isOutOfCredits(account)) return `Refused ${formatAge(incident.lastAt, now)}`;
  if (account.remaining) return describeSource(account.remaining, now);
  if (canHaveBalance(account)) return "Balance unknown";
  return account.lastCallAt ? `Last call ${formatAge(account.lastCallAt, now)}` : "";
}

function spendLine(account: AccountReport): string {
  const showsPeriod = account.remaining !== null || isOutOfCredits(account);
  return [
    account.kind !== "rejected" && `${formatCredits(account.spentToday)} today`,
    showsPeriod && `${formatCredits(creditsOf(account.spent))} ${periodName(account)}`,
    account.unpricedCalls > 0 && `${formatCredits(account.unpricedCalls)} unpriced`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function StatusLine({ account, now }: Props) {
  const { status, runs } = account;
  const retry = describeRetry(activeIncident(account)?.retryAt, now);
  // The large figure has said it already.
  const headline = isOutOfCredits(account) ? "Paid calls are refused" : status.headline;
  const outlook = describeOutlook(account, now);
  const showsAdvice = status.kind === "incident" || status.kind === "empty";
  const aside = status.kind === "low" && account.runsOutAt ? outlook : runs && describeRuns(runs);
  return (
    <div class="status">
      <Icon name={status.level} />
      <p>
        <span class="headline">{headline || outlook}</span>
        {retry ? <b role="timer">{retry}</b> : aside && !showsAdvice && <span class="muted">{aside}</span>}
      </p>
      {showsAdvice && status.advice && <p class="advice">{status.advice}</p>}
    </div>
  );
}

/** With `open`, the whole card is a way to the account's details. */
export function AccountCard(props: Props & { open?: () => void; children?: ComponentChildren }) {
  const { account, now, open, children } = props;
  const { remaining, allowance } = account;
  const provider = providerById(account.provider);
  const lacksBalance = !remaining && canHaveBalance(account);
  const silenced = account.muted ? "Muted" : Date.parse(account.snoozedUntil ?? "") > now && "Snoozed";
  const title = (
    <>
      {provider.name} <span class="label">{account.label}</span>
      {silenced && <span class="tag">{silenced}</span>}
      {account.sharesBalanceWith && <span class="tag">Shared balance?</span>}
    </>
  );
  return (
    <article class={`card account ${account.status.level}`} data-account={account.id}>
      <h2>
        {open ? (
          <button type="button" onClick={open}>
            {title} <Icon name="next" />
          </button>
        ) : (
          title
        )}
      </h2>
      <div class="figure">
        <p>
          <Figure account={account} />
        </p>
        {account.kind !== "rejected" && <Sparkline days={account.dailySpend} />}
      </div>
      {remaining && !!allowance && <Gauge value={isOutOfCredits(account) ? 0 : remaining.credits} full={allowance} />}
      <p class="meta">
        <span>{sourceLine({ account, now })}</span> <span>{spendLine(account)}</span>
      </p>
      {(!lacksBalance || account.status.level !== "ok") && <StatusLine account={account} now={now} />}
      {open && provider.plans && !account.plan && canHaveBalance(account) && (
        <PlanChooser account={account} prompt="Which plan are you on?" />
      )}
      {open && lacksBalance && provider.usage && account.status.level === "ok" && (
        <p class="step">Track a key to see what is left</p>
      )}
      {children}
    </article>
  );
}
