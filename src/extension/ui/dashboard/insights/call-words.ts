import type { AccountReport } from "../../../../core/figures/figures";
import { toCsv } from "../../../../core/formats/csv";
import { accountsByKeyId } from "../../../../core/insights/history";
import type { ProviderInfo } from "../../../../core/providers/provider";
import type { Call } from "../../../../core/records/call";
import { isUnfinishedJob, isUnpriced } from "../../../../core/records/job-cost";
import { isInFlight } from "../../../../core/records/outcome";
import { groupBy, roundCredits, sum } from "../../../../core/utilities/lists";
import { toIso } from "../../../../core/utilities/time";
import { boundOf } from "../../../../core/words/account";
import { formatCredits, plural } from "../../../../core/words/units";

export const COST_WORDS: Record<Call["costBasis"], { short: string; long: string }> = {
  reported: { short: "Reported", long: "The provider’s reply named this cost." },
  "price-list": { short: "Price list", long: "No cost could be read from the reply, so this is the listed price." },
  free: { short: "Free call", long: "This endpoint has no charge." },
  failed: { short: "Failed, free", long: "A call that fails this way is not charged." },
  job: { short: "With its job", long: "A job’s cost is counted once, with the call that started it." },
  unpriced: { short: "Unknown", long: "No price is known, or the reply was never seen. It may have been charged." },
};

const UNFINISHED_JOB = { short: "So far", long: "The job was not seen to end, so it may have cost more." };

export const costWordsOf = (call: Call) =>
  call.costBasis !== "unpriced" && isUnfinishedJob(call) ? UNFINISHED_JOB : COST_WORDS[call.costBasis];

export const describeStatus = (call: Call) => String(call.status ?? (isInFlight(call) ? "In flight" : "No reply"));

/** What the log's table shows of a call, and so what its search must find. */
export const cellsOf = (call: Call) => ({
  site: call.site ?? "No site",
  status: `${describeStatus(call)} ${call.refusal?.cause ?? ""}`,
  credits: call.costBasis === "unpriced" ? "?" : (isUnfinishedJob(call) ? "≥ " : "") + formatCredits(call.credits),
  costSource: costWordsOf(call).short,
});

export const durationMsOf = ({ startedAt, endedAt }: Call) =>
  endedAt === undefined ? undefined : Math.round(endedAt - startedAt);

/** Each provider's credits are a unit of their own: "105 Acme and 6 Other credits". */
export function describeCredits(calls: readonly Call[], providers: readonly ProviderInfo[]): string {
  const byProvider = groupBy(calls, ({ provider }) => provider);
  const spends = providers.flatMap(({ id, name }) => {
    const own = byProvider.get(id) ?? [];
    const credits = roundCredits(sum(own, (call) => call.credits));
    const bound = boundOf({ sums: { unpriced: own.filter(isUnpriced).length } });
    return credits > 0 || bound ? { name, credits, bound } : [];
  });
  const [only = { bound: "", credits: 0 }] = spends;
  if (spends.length > 0 && spends.every(({ credits }) => credits === 0)) return "cost unknown";
  if (spends.length < 2) return only.bound + plural(only.credits, "credit");
  const parts = spends.map(({ name, credits, bound }) => `${bound}${formatCredits(credits)} ${name}`);
  return `${new Intl.ListFormat("en-GB").format(parts)} credits`;
}

const CSV_HEADER = "time provider account key endpoint site status cause credits cost_source duration_ms request_id";

export function callsCsv(calls: readonly Call[], accounts: readonly AccountReport[]): string {
  const accountOf = accountsByKeyId(accounts);
  const rows = calls.map((call) => [
    toIso(call.startedAt),
    accountOf.get(call.keyId)?.providerName,
    accountOf.get(call.keyId)?.label,
    call.keyHint && `…${call.keyHint}`,
    call.endpoint,
    call.site,
    call.status,
    call.refusal?.cause,
    call.costBasis === "unpriced" ? null : call.credits,
    costWordsOf(call) === UNFINISHED_JOB ? "at-least" : call.costBasis,
    durationMsOf(call),
    call.requestId,
  ]);
  return toCsv(CSV_HEADER.split(" "), rows);
}

/** What to head a column with that names these calls' callers. */
export function callerKindOf(calls: readonly Call[]): string {
  if (!calls.some(({ journal }) => journal)) return "Site";
  return calls.every(({ journal }) => journal) ? "Script" : "Site or script";
}
