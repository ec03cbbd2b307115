import type { ComponentChildren } from "preact";
import { canHaveBalance } from "../../engine/records/key-kinds";
import type { AccountReport } from "../../engine/report/report";
import {
  activeIncident,
  boundOfSpent,
  describeHeaderLimit,
  describeLikelyLeft,
  describeOutlook,
  describeRetry,
  describeRuns,
  describeSource,
  describeSpent,
  describeTrackingTrouble,
  formatAge,
  iconOf,
  isOutOfCredits,
  periodName,
} from "../../formats/account-words";
import { creditsOf } from "../../utilities/lists";
import { capitalized, formatCredits } from "../../utilities/words";
import { Icon } from "./icon";
import { PlanChooser } from "./plan-chooser";
import { useProvider } from "./providers";
import { Gauge, Sparkline } from "./small-charts";
import { StopControl } from "./stops";

interface Props {
  account: AccountReport;
  now: number;
}

function Figure({ account, now }: Props) {
  const { remaining, allowance, calls } = account;
  if (isOutOfCredits(account)) return <strong class="words">Out of credits</strong>;
  if (remaining) {
    return (
      <>
        {remaining.atMost && remaining.credits > 0 && "At most "}
        <strong>{formatCredits(remaining.credits)}</strong> left
        {account.allowanceIsPlan &&
          allowance !== null &&
          allowance >= remaining.credits &&
          ` of ${formatCredits(allowance)}`}
      </>
    );
  }
  // For a key that was only pasted, "0 spent" would claim what nobody has looked at.
  if (account.lastCallAt === null && creditsOf(account.spent) === 0) {
    return <strong class="words">No call seen yet</strong>;
  }
  const countsCalls = account.kind === "rejected";
  return (
    <>
      {!countsCalls && capitalized(boundOfSpent(account))}
      <strong>{formatCredits(countsCalls ? calls : creditsOf(account.spent))}</strong>
      {` ${countsCalls ? `call${calls === 1 ? "" : "s"}` : "spent"} ${periodName(account, now)}`}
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

function spendLine({ account, now }: Props): string {
  const showsPeriod = account.remaining !== null || isOutOfCredits(account);
  return [
    account.kind !== "rejected" && `${formatCredits(account.spentToday)} today`,
    showsPeriod && describeSpent(account, now),
    account.unpricedCalls > 0 && `${formatCredits(account.unpricedCalls)} unpriced`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function StatusLine({ account, now }: Props) {
  const { status, runs } = account;
  const incident = activeIncident(account);
  const isOut = isOutOfCredits(account);
  const awaitsReset =
    isOut && account.resetsAt && !account.resetsToday && (!incident || incident.retryAt === account.resetsAt);
  const retry = awaitsReset ? describeOutlook(account, now) : describeRetry(incident, now);
  // The large figure has said it already.
  const headline = isOut ? `Paid calls ${incident ? "are" : "will be"} refused` : status.headline;
  const outlook = describeOutlook(account, now);
  const showsAdvice =
    ["incident", "empty", "stopped", "budget", "idle"].includes(status.kind) && status.advice !== null;
  const quota = account.headerLimits.find(({ kind, left }) => kind === "quota" && left !== null);
  const allowed = runs ? describeRuns(runs) : quota && describeHeaderLimit(quota);
  const likelyLeft = account.forecast?.likelyLeft ? describeLikelyLeft(account) : undefined;
  const furtherFigure = likelyLeft ? `Likely ${likelyLeft} left by now` : allowed;
  const aside = status.kind === "low" && account.runsOutAt ? outlook : furtherFigure;
  return (
    <div class="status">
      <Icon name={iconOf(account)} />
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
  const provider = useProvider(account);
  const lacksBalance = !remaining && canHaveBalance(account);
  const hasNews = account.headerLimits.length > 0 || account.resetsToday || account.replacedBy !== null;
  const silenced = account.muted ? "Muted" : Date.parse(account.snoozedUntil ?? "") > now && "Snoozed";
  const tags = [describeTrackingTrouble(account), silenced];
  // The list shows a cap only as the status, once it refuses calls.
  const standingCaps = open ? [] : account.relayCaps.filter(({ isRefusing }) => !isRefusing);
  const title = (
    <>
      {provider.name} <span class="label">{account.label}</span>
      {tags.filter(Boolean).map((tag) => (
        <span key={tag} class="tag">
          {tag}
        </span>
      ))}
    </>
  );
  return (
    <article class={`card account ${account.status.level} is-${account.status.kind}`} data-account={account.id}>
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
          <Figure account={account} now={now} />
        </p>
        {account.kind !== "rejected" && <Sparkline days={account.dailySpend} />}
      </div>
      {remaining && !!allowance && (
        <Gauge value={isOutOfCredits(account) ? 0 : remaining.credits} full={allowance} isBound={remaining.atMost} />
      )}
      <p class="meta">
        <span>{sourceLine({ account, now })}</span> <span>{spendLine(props)}</span>
      </p>
      {(!lacksBalance || account.status.level !== "ok" || hasNews) && <StatusLine account={account} now={now} />}
      {standingCaps.map((cap) => (
        <p key={cap.id} class="meta">
          Relay: {cap.words}.
        </p>
      ))}
      <StopControl account={account} />
      {open && provider.plans && !account.plan && canHaveBalance(account) && (
        <PlanChooser account={account} prompt="Which plan are you on?" />
      )}
      {open && lacksBalance && !provider.plans && !account.replacedBy && account.status.level === "ok" && (
        <p class="step">{provider.usage ? "Track a key" : "Type the balance"} to see what is left</p>
      )}
      {open && remaining?.atMost && account.status.level === "ok" && (
        <p class="step">Type the balance to see what is left</p>
      )}
      {children}
    </article>
  );
}
