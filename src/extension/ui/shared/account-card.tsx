import { isOutOfCredits } from "../../../core/figures/accounts";
import type { AccountReport } from "../../../core/figures/figures";
import { creditsOf } from "../../../core/utilities/lists";
import { localDayStart } from "../../../core/utilities/time";
import { boundOfSpent, describeTrackingTrouble, formatAge, periodName } from "../../../core/words/account";
import { capitalized, formatCredits } from "../../../core/words/units";
import { ActionButton } from "./actions";
import { CardStatus, stepFor } from "./card-status";
import { formatDate, formatTime } from "./dates";
import { linkTo } from "./links";
import { PlanChooser } from "./plan-chooser";
import { useProvider } from "./providers";
import { send } from "./send";
import { Gauge } from "./small-charts";
import { StopControl } from "./stops";

interface Props {
  account: AccountReport;
  now: number;
}

/** For a key that was only pasted, "0 used" would claim what nobody has looked at. */
const isUnused = ({ lastCallAt, spent }: AccountReport) => lastCallAt === null && creditsOf(spent) === 0;

const Counted = ({ count, noun }: { count: number; noun: string }) => (
  <>
    <strong>{formatCredits(count)}</strong> {count === 1 ? noun : `${noun}s`}
  </>
);

/** The first day was not watched from its start. */
export function todayName({ countedSince }: AccountReport, now: number): string {
  const since = Date.parse(countedSince);
  return since > localDayStart(now) ? `since ${formatTime(since)}` : "today";
}

function Figure({ account, now }: Props) {
  const { remaining, allowance, allowanceIsPlan, calls, spent, spentToday, unpricedCalls } = account;
  if (isOutOfCredits(account)) return <strong class="words">Out of credits</strong>;
  if (remaining) {
    const { credits, atMost } = remaining;
    return (
      <>
        {atMost && credits > 0 && "Up to "}
        {allowanceIsPlan && allowance ? (
          <>
            <strong>{formatCredits(credits)}</strong> of {formatCredits(allowance)}
          </>
        ) : (
          <Counted count={credits} noun="credit" />
        )}{" "}
        left{" "}
        {spentToday > 0 && (
          <span class="today">
            · {formatCredits(spentToday)} used {todayName(account, now)}
          </span>
        )}
      </>
    );
  }
  if (isUnused(account)) return <strong class="words">No call seen yet</strong>;
  if (account.kind === "rejected") return <Counted count={calls} noun="call" />;
  if (creditsOf(spent) === 0 && unpricedCalls > 0) {
    return (
      <>
        <Counted count={calls} noun="call" />, cost unknown
      </>
    );
  }
  return (
    <>
      {capitalized(boundOfSpent(account))}
      <Counted count={creditsOf(spent)} noun="credit" /> used here
    </>
  );
}

/** When the figure is of. */
function describeWhen({ account, now }: Props): string {
  const { remaining, resetsAt } = account;
  if (remaining?.atMost && resetsAt) return `Resets ${formatDate(Date.parse(resetsAt))}`;
  if (remaining) return capitalized(formatAge(remaining.asOf, now));
  return isUnused(account) || isOutOfCredits(account) ? "" : capitalized(periodName(account, now));
}

export function AccountName({ account, now }: Props) {
  const silenced = account.muted ? "Muted" : Date.parse(account.snoozedUntil ?? "") > now && "Snoozed";
  return (
    <>
      <span>{account.providerName}</span> <span class="label">{account.label}</span>
      {[describeTrackingTrouble(account), silenced].filter(Boolean).map((tag) => (
        <span key={tag} class="tag">
          {tag}
        </span>
      ))}
    </>
  );
}

export function Balance({ account, now }: Props) {
  const { remaining, allowance } = account;
  return (
    <>
      <p class="figure">
        <Figure account={account} now={now} />
      </p>
      {remaining && !!allowance && (
        <Gauge value={isOutOfCredits(account) ? 0 : remaining.credits} full={allowance} isBound={remaining.atMost} />
      )}
    </>
  );
}

/** What the user can do so that the card says more. */
function NextStep({ account }: Pick<Props, "account">) {
  const provider = useProvider(account);
  const step = stepFor(account, provider);
  if (account.kind === "other" && provider.kind === "defined") {
    return (
      <p>
        No key was found in these calls.{" "}
        <a {...linkTo("settings", { section: "providers", edit: provider.id })}>Say where the key is sent</a>
      </p>
    );
  }
  if (!step) return null;
  // Nothing can try a key whose API gives no balance, so it may be another provider's.
  const isOnlyPasted = !provider.usage && isUnused(account) && !account.remaining && account.keys.length === 1;
  return (
    <>
      {provider.plans && !account.plan ? (
        <PlanChooser account={account} prompt="Which plan are you on?" />
      ) : (
        <p class="step">{step}</p>
      )}
      {isOnlyPasted && account.kind === "key" && (
        <div class="row choices">
          <span class="muted">Not a {provider.name} key?</span>
          <ActionButton action={() => send({ type: "delete-account", account: account.id })}>Undo</ActionButton>
        </div>
      )}
    </>
  );
}

/** One figure, one gauge and one line of status. The whole card is a way to the account's details. */
export function AccountCard({ account, now, open }: Props & { open: () => void }) {
  return (
    <article class={`card account is-${account.status.kind}`} data-account={account.id}>
      <div class="title">
        <h2>
          <button type="button" class="name" onClick={open}>
            <AccountName account={account} now={now} />
          </button>
        </h2>
        <span class="hint">{describeWhen({ account, now })}</span>
      </div>
      <Balance account={account} now={now} />
      <CardStatus account={account} now={now} />
      <StopControl account={account} />
      {account.status.level === "ok" && <NextStep account={account} />}
    </article>
  );
}
