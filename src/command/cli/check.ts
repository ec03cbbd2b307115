import { activeIncident, hasKeyEnding } from "../../core/figures/accounts";
import type { AccountReport } from "../../core/figures/figures";
import type { Provider } from "../../core/providers/provider";
import { canHaveBalance } from "../../core/records/key-kinds";
import { type CapReport, coversKey } from "../../core/records/relay-guard";
import { lowest } from "../../core/utilities/lists";
import { HOUR_MS } from "../../core/utilities/time";
import { describeLeft, describeUnknownSpend, formatAge, UNKNOWN_SPEND } from "../../core/words/account";
import { accountTitle, formatCredits } from "../../core/words/units";
import type { RelayReport } from "../relay/control/control";
import {
  type Given,
  readDataFolder,
  readFigure,
  readKeyEnding,
  readProvider,
  savedProviders,
} from "./arguments/options";
import { inFolderOfRun, readReport } from "./common/figures";
import { capLines, statusWords } from "./common/lines";

const GO = 0;
const STOP = 1;
const UNKNOWN = 3;

interface Question {
  provider: Provider;
  need: number | undefined;
  /** Without it, every account in use must allow the job. */
  keyEnding: string | undefined;
}

/**
 * An upgrade or a top-up shows only in the next paid call, which `check` would be keeping back. So a refusal or an empty
 * balance stops jobs only for this long after it was last seen.
 */
const CONFIRMED_FOR_MS = HOUR_MS;

/** When the provider last said that the account is blocked, if it is. */
function blockedAt(account: AccountReport): string | undefined {
  const { status, remaining } = account;
  if (status.level !== "blocked" || status.kind === "stopped") return undefined;
  return activeIncident(account)?.lastAt ?? remaining?.asOf;
}

/** The accounts that a job may use. A key that has given way to another says nothing of the job's. */
function inUse(all: readonly AccountReport[], now: number): AccountReport[] {
  // A new key is known first by its balance, and can make no call while `check` keeps its job back.
  const usedAt = ({ lastCallAt, firstSeenAt }: AccountReport) => lastCallAt ?? firstSeenAt;
  const isLatest = (account: AccountReport) => all.every((other) => usedAt(other) <= usedAt(account));
  const hasGivenWay = ({ lastCallAt }: AccountReport) =>
    lastCallAt !== null &&
    now - Date.parse(lastCallAt) > CONFIRMED_FOR_MS &&
    all.some((other) => other.kind === "key" && other.firstSeenAt > lastCallAt);
  return all.filter(
    (each) => isLatest(each) || (canHaveBalance(each) && each.status.kind !== "idle" && !hasGivenWay(each)),
  );
}

/** What is known of the credits of an account that is not refusing calls. */
function standingOf(
  account: AccountReport,
  need: number,
  now: number,
): { words: string; credits?: number; isSure?: boolean } {
  const { remaining, status, unpricedCredits } = account;
  const refusedAt = blockedAt(account);
  if (refusedAt) {
    return {
      words: `balance unknown. "${status.headline}" was last seen ${formatAge(refusedAt, now)}, and may be over`,
    };
  }
  if (!remaining) return { words: describeLeft(account) };
  if (remaining.credits === 0 && !account.hasOverage) {
    return { words: "balance unknown. The credits seem used up, but no call has been refused for that" };
  }
  const words =
    remaining.credits > 0 ? describeLeft(account) : "the plan's credits are used up, and calls go on as overage";
  const mayFallShort = unpricedCredits > 0 && remaining.credits - unpricedCredits < need;
  const isBeyondDoubt = account.unknownSpend === "unpriced" && !mayFallShort;
  const doubt = describeUnknownSpend(account) ?? (mayFallShort && UNKNOWN_SPEND.unpriced);
  return {
    words: doubt ? `${words}. ${doubt}` : words,
    credits: remaining.credits,
    isSure: !remaining.atMost && (!doubt || isBeyondDoubt),
  };
}

/** The cheapest of a provider's plain calls. A cap with less room refuses them all. */
function usualPriceOf({ endpoints }: Provider): number {
  const prices = endpoints.flatMap(({ price }) => (typeof price === "function" && price({})) || []);
  return prices.length > 0 ? Math.max(1, lowest(prices)) : Number.MIN_VALUE;
}

/** An ending that matches nothing may be a new key's, or a slip. */
function noAccountWords({ accounts }: RelayReport, { id, name }: Provider, keyEnding: string | undefined): string {
  const endings = accounts.flatMap(({ provider, keyHints }) => (provider === id ? keyHints : []));
  if (!keyEnding || endings.length === 0) return `${name}: no call has been seen`;
  return `${name}: no call has been seen with a key that ends in ${keyEnding}. The known keys end in: ${endings.join(", ")}`;
}

/** Whether a job may start, as an exit status and its reason. */
export function answerCheck(
  report: RelayReport,
  { provider, need, keyEnding }: Question,
): { status: number; words: string } {
  const now = Date.parse(report.generatedAt);
  const all = report.accounts.filter((each) => each.provider === provider.id && hasKeyEnding(each, keyEnding));
  const accounts = inUse(all, now);
  const about = (account: AccountReport, words: string) => `${accountTitle(account)}: ${words}`;

  // A key that has made no call yet can have a cap.
  const keys = [{ id: "", hint: keyEnding ?? "" }, ...all.flatMap((account) => account.keys)];
  const isAsked = (cap: CapReport) => !keyEnding || keys.some((key) => coversKey(cap, key));
  const caps = report.caps.filter((cap) => cap.provider === provider.id && isAsked(cap));
  const needed = Math.max(need ?? 0, usualPriceOf(provider));
  const tooTight = caps.find(({ room }) => room < needed);
  if (tooTight) {
    const lack = tooTight.room > 0 ? [`The job needs room for ${formatCredits(needed)}.`] : [];
    return { status: STOP, words: [...capLines(report, [tooTight]), ...lack].join(" ") };
  }
  if (caps.length > 0 && report.capFault) return { status: STOP, words: `${provider.name}: ${report.capFault}.` };

  function isRefusing(account: AccountReport): boolean {
    const since = blockedAt(account);
    if (since) return now - Date.parse(since) <= CONFIRMED_FOR_MS;
    return account.status.level === "blocked" || account.status.level === "throttled";
  }
  const refused = accounts.find(isRefusing);
  if (refused) return { status: STOP, words: about(refused, statusWords(refused, now)) };
  // With `--key`, an account that is idle only because its key was replaced is still asked about.
  const dead = accounts.find(({ replacedBy }) => replacedBy);
  if (dead) return { status: STOP, words: about(dead, dead.status.headline) };

  const standings = accounts.map((account) => ({ account, ...standingOf(account, need ?? 0, now) }));
  const ofAccounts =
    standings.map(({ account, words }) => about(account, words)).join("\n") ||
    noAccountWords(report, provider, keyEnding);
  const balances = [ofAccounts, ...capLines(report, caps)].join("\n");
  if (!need) return { status: GO, words: balances };
  const short = standings.find(({ credits }) => credits !== undefined && credits < need)?.account;
  if (short) return { status: STOP, words: about(short, `${describeLeft(short)}, and ${formatCredits(need)} needed`) };
  const isKnown = standings.length > 0 && standings.every(({ isSure }) => isSure);
  return { status: isKnown ? GO : UNKNOWN, words: balances };
}

export async function check(asGiven: Given): Promise<void> {
  const given = inFolderOfRun(asGiven);
  const { shipped, values, words } = given;
  const need = values.need === undefined ? undefined : readFigure(values.need, "--need 500");
  const report = await readReport(given);
  const provider = readProvider(savedProviders(shipped, readDataFolder(values)), words.join(" "), "check takes");
  const { status, words: reason } = answerCheck(report, {
    provider,
    need,
    keyEnding: readKeyEnding(values),
  });
  process.exitCode = status;
  console.log(reason);
}
