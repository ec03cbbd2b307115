import type { Provider } from "../../providers/provider";
import type { Call } from "../../records/call";
import type { DayContents, Owner, Refusals } from "../../records/day";
import { creditsAtStart, isUnpriced } from "../../records/job-cost";
import { isCall, type Observation } from "../../records/observations";
import { isFailure, isInFlight, isSuccess, isThrottle } from "../../records/outcome";
import {
  BALANCES,
  type Balance,
  CELLS,
  type Cell,
  CHARGES,
  type Charge,
  lineIdOf,
  SIGN,
  SIGNS,
  type Sign,
  SUCCESS,
} from "../../records/packed";
import { mayYetCost } from "../../records/unpriced";
import {
  byId,
  concatenated,
  countWhile,
  getOrMake,
  groupBy,
  highest,
  lowest,
  roundCredits,
  sum,
} from "../../utilities/lists";
import { MINUTE_MS, minuteOf, quarterOf } from "../../utilities/time";
import { chargesOf, joinCharges, placeAmong } from "./charges";
import { joinRefusals, refusalOf } from "./incidents";
import { loadsOf, windowOf } from "./loads";
import { signsWorthKeeping } from "./signs";
import { joinUnpriced, unpricedSpend } from "./unpriced-spend";

/**
 * What the figures need of a stretch of calls, in a size that does not grow with their number. It is kept apart for each
 * key and source, so that no grouping of keys, merge or restore has to go back to the calls.
 */
export type Summary = Owner & Parts;

interface Parts {
  cells: (Cell & { endpoint: string; site: string | null })[];
  charges: Charge[];
  balances: Balance[];
  signs: Sign[];
  refusals: Refusals[];
}

const emptyParts = () => ({ cells: [], charges: [], balances: [], signs: [], refusals: [] });

const MAX_RISES = 3;
const THIN_EVERY = 1_000;

const ownerOf = ({ keyId, source }: Owner) => `${keyId}|${source}`;
const byStart = (a: Observation, b: Observation) => a.startedAt - b.startedAt || byId(a, b);

export const takenAfter = ({ from, lagMs }: Balance) => from - lagMs;

function balanceOf(provider: Provider, seen: Observation): Balance {
  const { startedAt: from, endedAt: to = from, balance = 0, overage = 0, status = 200, job } = seen;
  const credits = balance - overage;
  // A refusal for want of credits is made on the live balance.
  const lagMs = isSuccess(status) ? provider.balanceLagMs : 0;
  return { quarter: quarterOf(from), from, to, credits, lagMs, own: job || lagMs ? 0 : (seen.credits ?? 0) };
}

/** For each call, the rate slots of those begun in the window that ends with it. */
function* slotsInWindow(calls: readonly Call[], windowMs: number) {
  let first = 0;
  let slots = 0;
  for (const call of calls) {
    slots += call.slots;
    while ((calls[first]?.startedAt ?? call.startedAt) <= call.startedAt - windowMs) {
      slots -= calls[first]?.slots ?? 0;
      first++;
    }
    yield { call, at: calls[first]?.startedAt ?? call.startedAt, count: slots };
  }
}

/** For each call, how many were under way as it began. */
function* atOnce(calls: readonly Call[]) {
  const ends = calls.map(({ endedAt = 0 }) => endedAt).sort((a, b) => a - b);
  let oldest = 0;
  for (const [index, call] of calls.entries()) {
    while (oldest < index && (calls[oldest]?.endedAt ?? 0) <= call.startedAt) oldest++;
    const count = index + 1 - countWhile(ends, (at) => at <= call.startedAt);
    yield { call, at: calls[oldest]?.startedAt ?? call.startedAt, count };
  }
}

function successOf({ credits, costBasis, listPrice }: Call): number {
  if (credits > 0 || costBasis === "unpriced") return SUCCESS.paid;
  return listPrice === "free" ? SUCCESS.freeEndpoint : SUCCESS.freeRepeat;
}

const NO_CALL = { calls: 0, failures: 0, throttles: 0, unpriced: 0, peak: 0 };

const spendOf = (credits: number, isReported = false) => ({
  reported: isReported ? credits : 0,
  estimated: isReported ? 0 : credits,
});

function addCall(provider: Provider, summary: Summary, call: Call, peak: number): void {
  const { endpoint, site, startedAt: at, status } = call;
  const quarter = quarterOf(at);
  summary.cells.push({
    endpoint,
    site,
    quarter,
    calls: 1,
    failures: Number(isFailure(call)),
    throttles: Number(isThrottle(call.refusal?.cause)),
    unpriced: Number(isUnpriced(call)),
    ...spendOf(creditsAtStart(call), call.costBasis === "reported"),
    peak,
  });
  const growth = call.job?.growth;
  if (growth) {
    const spend = spendOf(growth.credits, growth.isReported);
    summary.cells.push({ endpoint: growth.endpoint, site: growth.site, quarter, ...NO_CALL, ...spend });
  }
  summary.charges.push(...chargesOf(call, !provider.plans));
  const refusal = refusalOf(provider, call);
  if (refusal) summary.refusals.push(refusal);

  const sign = (kind: number, strength = 0) => summary.signs.push({ quarter, kind, at, strength });
  if (status !== undefined) sign(SIGN.reply);
  if (isInFlight(call)) sign(SIGN.inFlight, call.slots);
  if (call.hasNoOrigin) sign(SIGN.noOrigin);
  if (isSuccess(status)) sign(SIGN.success, successOf(call));
  if (isSuccess(status) && call.takesRun) sign(SIGN.runStarted);
  const heardAt = call.job?.sightings?.at(-1)?.to ?? call.endedAt;
  const unpriced = mayYetCost(call);
  if (heardAt !== undefined && unpriced > 0) summary.signs.push(unpricedSpend(quarter, heardAt, unpriced));
}

/** Drops early what `condense` would drop anyway. In a flood, each call's cell and signs would take more memory than the calls. */
function thin(summary: Summary): void {
  summary.cells = joinCells(summary.cells);
  summary.signs = signsWorthKeeping(summary.signs, summary.refusals);
}

/** One key's minute, by source. */
function summarizeKey(provider: Provider, minute: number, observed: Observation[]): Summary[] {
  const summaries = new Map<string, Summary>();
  let additions = 0;
  function summaryToAddTo({ keyId, source = "", journal }: Observation): Summary {
    additions++;
    if (additions % THIN_EVERY === 0) summaries.forEach(thin);
    return getOrMake(summaries, source, () => ({ provider: provider.id, keyId, source, journal, ...emptyParts() }));
  }
  const isOwn = ({ startedAt }: Observation) => minuteOf(startedAt) === minute;
  const calls = observed.filter(isCall);
  for (const { call, count } of slotsInWindow(calls, provider.rateWindowMs)) {
    if (isOwn(call)) addCall(provider, summaryToAddTo(call), call, count);
  }
  const passed = calls.filter(({ status, slots }) => isSuccess(status) && slots > 0);
  const paces = [
    [SIGN.passedInWindow, slotsInWindow(passed, provider.rateWindowMs)],
    [SIGN.passedAtOnce, atOnce(passed)],
  ] as const;
  for (const [kind, pace] of paces) {
    for (const { call, at, count } of pace) {
      if (count <= 1 || !isOwn(call)) continue;
      summaryToAddTo(call).signs.push({ quarter: quarterOf(call.startedAt), kind, at, strength: count });
    }
  }
  for (const seen of observed) {
    if (seen.balance !== undefined && isOwn(seen)) summaryToAddTo(seen).balances.push(balanceOf(provider, seen));
  }
  return [...summaries.values()];
}

/** A reading of the balance takes its place in a limit like any call, where the provider says so. */
const asSent = ({ usage }: Provider, seen: Observation) => ({ slots: Number(usage?.takesSlot === true), ...seen });

/** The limits that refused an account's calls, each with the calls that it counts. */
function limitsHit(provider: Provider, observed: readonly Observation[]) {
  const refused = observed.filter((seen): seen is Call => seen.refusal !== undefined);
  const endpointOf = ({ refusal, endpoint }: Call) =>
    refusal?.cause === "rate" && provider.rateOfEndpointIn ? endpoint : "";
  const byLimit = groupBy(refused, (call) => `${call.refusal?.cause} ${call.refusal?.windowMs} ${endpointOf(call)}`);
  return [...byLimit.values()].flatMap((ofLimit) => {
    const [first] = ofLimit;
    const windowMs = first.refusal && windowOf(provider, first.refusal);
    // Only one rate window of earlier calls is at hand.
    if (windowMs === undefined || windowMs > provider.rateWindowMs) return [];
    const counted = observed.filter(({ endpoint }) => !endpointOf(first) || endpoint === first.endpoint);
    return {
      windowMs,
      calls: counted.map((seen) => asSent(provider, seen)),
      refusedIds: new Set(ofLimit.map(({ id }) => id)),
    };
  });
}

/** A limit is on an account, so its load is found over all its keys, and goes with the key of the call that added to it. */
function addLoads(
  provider: Provider,
  minute: number,
  ofAccount: readonly Observation[],
  summaryOf: Map<string, Summary>,
): void {
  for (const { windowMs, calls, refusedIds } of limitsHit(provider, ofAccount)) {
    const refused = calls.filter(({ id }) => refusedIds.has(id));
    for (const { call, refusal, load } of loadsOf(calls, refused, windowMs)) {
      const run = minuteOf(call.startedAt) === minute && refusalOf(provider, refusal as Call);
      if (!run) continue;
      const onlyLoad = { quarter: quarterOf(call.startedAt), count: 0, requestIds: [], senders: [], load };
      summaryOf.get(ownerOf({ source: "", ...call }))?.refusals.push({ ...run, ...onlyLoad });
    }
  }
}

/** What, besides its calls, a provider's summaries depend on. */
export interface Known {
  typedAt: number[];
  accountIdOf(keyId: string): string | undefined;
}

/** One provider's minute. `observed` also has the rate window before it, whose calls count only toward the pace. */
export function summarize(provider: Provider, minute: number, observed: Observation[], known: Known): Summary[] {
  const byKey = [...groupBy(observed.sort(byStart), ({ keyId }) => keyId).values()];
  const summaries = byKey.flatMap((ofKey) => summarizeKey(provider, minute, ofKey));
  const summaryOf = new Map(summaries.map((summary) => [ownerOf(summary), summary]));
  for (const ofAccount of groupBy(observed, ({ keyId }) => known.accountIdOf(keyId)).values()) {
    addLoads(provider, minute, ofAccount, summaryOf);
  }
  return condense(summaries, (minute + 1) * MINUTE_MS, known.typedAt);
}

export const inOrderSeen = (a: Balance, b: Balance) => a.to - b.to || b.credits - a.credits || a.from - b.from;

/**
 * The first, the last, the lowest, and those around the largest rises. Replies that overlap come in any order, so the true end
 * is the lowest of those that overlap the last, which after a top-up is not the lowest of all. The rest add only dates to a fall.
 */
function balancesWorthKeeping(balances: Balance[]): Balance[] {
  const sorted = balances.sort(inOrderSeen);
  if (sorted.length <= 2) return sorted;
  const riseAt = (index: number) =>
    (sorted[index]?.credits ?? 0) - (sorted[index - 1]?.credits ?? Number.POSITIVE_INFINITY);
  const rises = [...sorted.keys()].filter((index) => riseAt(index) > 0).sort((a, b) => riseAt(b) - riseAt(a));
  function lowestSince(at: number): number {
    const least = lowest(sorted, ({ credits, to }) => (to >= at ? credits : Number.POSITIVE_INFINITY));
    return sorted.findLastIndex(({ credits }) => credits === least);
  }
  const kept = new Set([0, sorted.length - 1, lowestSince(0), lowestSince(sorted.at(-1)?.from ?? 0)]);
  for (const index of rises.slice(0, MAX_RISES)) kept.add(index - 1).add(index);
  return sorted.filter((_, index) => kept.has(index));
}

function joinCells(cells: Summary["cells"]): Summary["cells"] {
  return [...groupBy(cells, lineIdOf).values()].map((same) => ({
    endpoint: same[0].endpoint,
    site: same[0].site,
    quarter: same[0].quarter,
    calls: sum(same, ({ calls }) => calls),
    failures: sum(same, ({ failures }) => failures),
    throttles: sum(same, ({ throttles }) => throttles),
    unpriced: sum(same, ({ unpriced }) => unpriced),
    reported: roundCredits(sum(same, ({ reported }) => reported)),
    estimated: roundCredits(sum(same, ({ estimated }) => estimated)),
    peak: highest(same, ({ peak }) => peak),
  }));
}

/** One summary for each owner of a provider's stretch that `endsAt`. No charges are joined across the instants `cutAt`. */
export function condense(summaries: readonly Summary[], endsAt: number, cutAt: readonly number[]): Summary[] {
  const owners = [...groupBy(summaries, ownerOf).values()].map((parts) => {
    const all = <Name extends keyof Parts>(name: Name) =>
      concatenated<unknown>(parts.map((part) => part[name])) as Parts[Name];
    return { owner: parts[0], all, balances: balancesWorthKeeping(all("balances")) };
  });
  // Every key's balances cut, since any two keys may come to be merged.
  const cuts = owners.flatMap(({ balances }) => balances.map((each) => ({ from: takenAfter(each), to: each.to })));
  for (const at of cutAt) cuts.push({ from: at, to: at });
  const placeOf = placeAmong(cuts, endsAt);
  return owners.map(({ owner, all, balances }) => {
    const signs = joinUnpriced(all("signs"), cuts);
    const refusals = joinRefusals(all("refusals"), () => signs);
    const cells = joinCells(all("cells"));
    const charges = joinCharges(all("charges"), placeOf);
    return { ...owner, cells, charges, balances, signs: signsWorthKeeping(signs, refusals), refusals };
  });
}

export const packSummary = ({ cells, charges, balances, signs, refusals }: Summary): DayContents => ({
  lines: cells.map((cell) => ({ endpoint: cell.endpoint, site: cell.site, cells: CELLS.pack([cell]) })),
  charges: CHARGES.pack(charges),
  balances: BALANCES.pack(balances),
  signs: SIGNS.pack(signs),
  refusals,
});
