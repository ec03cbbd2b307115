import assert from "node:assert/strict";
import { between, DAY, evidenceOn, keysOf, QUARTER, sum, totalOf } from "./evidence";
import { exempt } from "./exemptions";
import { judgeAlerts } from "./judge-alerts";
import { coverage, judgeAllowance, judgePrepaid } from "./judge-balances";
import { judgeCheck, judgeClaims } from "./judge-claims";
import { judgeSharing } from "./judge-sharing";

function judgeCalls(life, account) {
  const { calls, shown, isExact, hasJobInFlood } = evidenceOn(life, keysOf([account]));
  const errorMs = exempt("a clock that was wrong", life.past.dateErrorMs > 0) ? life.past.dateErrorMs : 0;
  const from = Date.parse(account.periodStart);
  const surely = (items) => items.filter(({ at }) => at >= from + errorMs);
  const maybe = (items) => items.filter(({ at }) => at >= from - errorMs);
  if (exempt("two partial copies of an aged-out day", life.past.partialCopies)) return;
  between(surely(calls).length, account.calls, maybe(calls).length, "calls");
  // Doubt is allowed only where there is cause for it.
  const doubtful = maybe(calls).filter((call) => call.isLost || (call.starts && !isExact(call)));
  between(0, account.unpricedCalls, doubtful.length, "unpriced calls");

  const jobs = hasJobInFlood ? calls.filter(({ starts }) => starts) : [];
  const ofJobs =
    sum(jobs, ({ listPrice }) => Number(listPrice) || 0) + sum(shown.filter(({ call }) => jobs.includes(call)));
  for (const [source, isEstimate] of Object.entries({ reported: false, estimated: true })) {
    const parts = shown.filter((part) => part.isEstimate === isEstimate && !jobs.includes(part.call));
    between(sum(surely(parts)), account.spent[source], sum(maybe(parts)) + ofJobs, `${source} spend`);
  }
}

function judgeBlocking(life, account) {
  const { calls, balances, costOf } = evidenceOn(life, keysOf([account]));
  const paidAt = Math.max(...calls.filter((call) => call.status === 200 && costOf(call) > 0).map(({ at }) => at));
  const refusals = calls.filter(({ status }) => status >= 400);
  const isRefusedSince = refusals.some(({ to }) => to >= paidAt);
  const isEmptySince = account.remaining?.credits === 0 && account.remaining.source !== "estimated";
  if (life.past.mixedClocks) return;
  if (!isRefusedSince && !isEmptySince) assert.notEqual(account.status.level, "blocked", "blocked after a paid call");
  const last = calls.toSorted((a, b) => a.to - b.to).at(-1);
  const wasJustRefused = [402, 432].includes(last?.status) && last.balance === 0 && life.world.now - last.to < 1_000;
  if (wasJustRefused && balances.at(-1) === last && !(paidAt > last.at - 1_000)) {
    assert.equal(account.status.level, "blocked", "a refusal with nothing left");
  }
}

function judgeViews(life, account, views) {
  const total = totalOf(account.spent);
  const { chart, breakdowns, csv, log } = views.of(account);
  const inCsv = totalOf(csv.period) + csv.period.maybe_shared;
  for (const [view, credits] of Object.entries({ chart, ...breakdowns, csv: inCsv })) {
    between(total, credits, total, `the ${view}'s total beside the card's`);
  }
  assert.equal(csv.period.calls, account.calls, "the CSV's calls beside the card's");
  // A clock that ran ahead aged the oldest single calls out early. Their totals stay.
  const aheadMs = exempt("a clock that was wrong", life.past.aheadMs > 0) ? life.past.aheadMs : 0;
  if (
    !exempt("the call log in a flood", life.past.wereFewKept) &&
    life.world.now + aheadMs - Date.parse(account.periodStart) < 30 * DAY + QUARTER
  ) {
    assert.deepEqual(
      log,
      { calls: account.calls, credits: total - account.spent.elsewhere },
      "the call log beside the card",
    );
  }
  const { calls } = evidenceOn(life, keysOf([account]));
  const mayLack = exempt("two partial copies of an aged-out day", life.past.partialCopies);
  between(mayLack ? 0 : calls.length, csv.ever.calls, calls.length, "calls in all history");
}

/** Throws if anything that the main computer shows is untrue, or is doubted without cause. */
export async function judge(life, seed) {
  const { host } = life;
  const figures = await host.figures();
  const all = await host.reports();
  // The relay's record takes the place of each call to an own address.
  for (const { kind, calls, spent } of all)
    if (kind === "address") assert.deepEqual([calls, totalOf(spent)], [0, 0], "an address's own calls");
  const accounts = all.filter(({ kind }) => kind !== "address");
  const views = await host.views();
  const knownKeys = new Set([...life.known].map(({ key }) => key));
  assert.deepEqual(keysOf(accounts).sort(), [...knownKeys].sort(), "the keys shown");

  for (const account of accounts) {
    judgeCalls(life, account);
    judgeBlocking(life, account);
    judgeViews(life, account, views);
  }
  for (const { provider, remaining } of accounts) {
    if (remaining) coverage[provider === "scout" ? "scout" : "prepaid"].figures++;
  }
  const mayLackCalls = exempt("two partial copies of an aged-out day", life.past.partialCopies);
  const isInOrder = !exempt("a clock that was wrong", life.past.mixedClocks) && !mayLackCalls;
  if (isInOrder) {
    for (const provider of figures.providers) judgeCheck(life, figures, provider);
    judgeSharing(life, accounts, views);
  }
  for (const account of accounts) {
    const evidence = evidenceOn(life, keysOf([account]));
    const isOfTwo = evidence.customers.length > 1;
    assert(!isOfTwo || life.past.wrongMerges.has(account.provider), "two customers' keys are on one card");
    if (exempt("a wrong merge", isOfTwo)) continue;
    if (isInOrder) judgeClaims(life, account, evidence);
    const { ever } = views.of(account).csv;
    if (account.provider === "scout") judgeAllowance(life, account, evidence);
    else judgePrepaid(life, account, evidence, ever.elsewhere + ever.maybe_shared);
  }

  life.guard.judge();
  judgeAlerts(life, accounts);
  const told = host.alerts.length;
  assert.deepEqual([await host.reports(), host.alerts.length], [all, told], "a second report");
  assert.deepEqual(await host.rebuiltReports(), all, "a rebuild from the stored facts");
  assert.deepEqual(await host.reportsInAnotherOrder(seed), all, "the same facts in another order");
}
