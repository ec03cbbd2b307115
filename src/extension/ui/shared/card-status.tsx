import { activeIncident, iconOf, isOutOfCredits, monthEndOf } from "../../../core/figures/accounts";
import type { AccountReport } from "../../../core/figures/figures";
import type { ProviderInfo } from "../../../core/providers/provider";
import { canHaveBalance } from "../../../core/records/key-kinds";
import { isThrottle } from "../../../core/records/outcome";
import { describeHeaderLimit, describeLikelyLeft, describeOutlook, describeRetry } from "../../../core/words/account";
import { capitalized } from "../../../core/words/units";
import { Icon, type IconName } from "./icon";
import { useProvider } from "./providers";

/** The one step that would make the balance known. Undefined if it is, or if no step would. */
export function stepFor(account: AccountReport, { usage }: ProviderInfo): string | undefined {
  const { remaining, keys, replacedBy } = account;
  if (!canHaveBalance(account) || replacedBy || keys.some(({ tracked }) => tracked)) return undefined;
  if (remaining && !remaining.atMost) return undefined;
  return `${usage ? "Add your key" : "Enter your balance"} ${remaining ? "for an exact figure" : "to see what is left"}`;
}

interface Line {
  tone: IconName;
  headline: string;
  aside?: string;
  countdown?: string;
  advice?: string | null;
}

const EXPLAINED_KINDS = ["incident", "empty", "stopped", "budget", "idle"];

function troubleLine(account: AccountReport, now: number, isInFull: boolean): Line {
  const { status, resetsAt, resetsToday, runsOutAt } = account;
  const incident = activeIncident(account);
  const advice = isInFull || EXPLAINED_KINDS.includes(status.kind) ? status.advice : null;
  const countdown = describeRetry(incident, now);
  const line = { tone: iconOf(account), headline: status.headline, advice, countdown };
  if (incident && isThrottle(incident.cause)) {
    // What happened, without the title that some headlines begin with.
    const happened = capitalized(status.headline.replace(incident.title, "").replace(/^[:.] /, ""));
    return { ...line, headline: incident.title, advice: happened ? `${happened}. ${isInFull ? advice : ""}` : advice };
  }
  // In these two the large figure has said part of the headline already.
  if (status.kind === "low") {
    return { ...line, headline: "Low on credits", aside: runsOutAt && !advice ? describeOutlook(account, now) : "" };
  }
  if (!isOutOfCredits(account)) return line;
  const awaitsReset = resetsAt && !resetsToday && (!incident || incident.retryAt === resetsAt);
  return {
    ...line,
    headline: `Paid calls ${incident ? "are" : "will be"} refused`,
    countdown: awaitsReset ? describeOutlook(account, now) : countdown,
  };
}

function outlookLine(account: AccountReport, provider: ProviderInfo, now: number): Line | undefined {
  const { runsOutAt, remaining, forecast, resetsAt, resetsToday, headerLimits, keys } = account;
  const headline = describeOutlook(account, now);
  const mayFallShort = resetsAt
    ? forecast?.lastsUntilReset === false && !resetsToday
    : Date.parse(runsOutAt ?? "") < monthEndOf(account, now);
  if (mayFallShort) return { tone: "warning", headline };
  if (resetsToday || (remaining && !stepFor(account, provider))) return { tone: iconOf(account), headline };
  const quota = headerLimits.find(({ kind, left }) => kind === "quota" && left !== null);
  if (quota) return { tone: "info", headline: describeHeaderLimit(quota) };
  return keys.some(({ tracked }) => tracked) ? { tone: "info", headline: "Balance unknown" } : undefined;
}

/** The worst thing that is true of the account, or else how long it lasts. `isInFull` adds the advice to any trouble. */
export function CardStatus({ account, now, isInFull }: { account: AccountReport; now: number; isInFull?: boolean }) {
  const provider = useProvider(account);
  const line =
    account.status.kind === "ok" ? outlookLine(account, provider, now) : troubleLine(account, now, isInFull === true);
  if (!line) return null;
  const { tone, headline, countdown, advice } = line;
  const likelyLeft = account.forecast?.likelyLeft ? describeLikelyLeft(account) : undefined;
  const aside = line.aside || (likelyLeft && !advice && `Likely ${likelyLeft} left by now`);
  return (
    <div class={`status ${tone}`}>
      <Icon name={tone} />
      <p>
        <span class="headline">{headline}</span>
        {countdown ? <b role="timer">{countdown}</b> : aside && <span class="muted">{aside}</span>}
      </p>
      {advice && <p class="advice">{advice}</p>}
    </div>
  );
}
