import assert from "node:assert/strict";
import { between, DAY, evidenceOn, keysOf, QUARTER, sum, totalOf } from "./evidence";
import { exempt } from "./exemptions";
import { judgeAlerts } from "./judge-alerts";
import { coverage, judgeAllowance, judgePrepaid } from "./judge-balances";
import { judgeCheck, judgeClaims } from "./judge-claims";
import { KEYS } from "./steps";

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
  if (wasJustRefused && balances.at(-1) === last && !account.sharesBalanceWith && !(paidAt > last.at - 1_000)) {
    assert.equal(account.status.level, "blocked", "a refusal with nothing left");
  }
}

/** The balances of the last 30 days, in runs of one key. */
function turnsOf(life, keys) {
  const recent = evidenceOn(life, keys).balances.filter(({ at }) => life.world.now - at < 30 * DAY);
  return recent.filter((each, index) => each.key !== recent[index - 1]?.key);
}

function judgeGrouping(life, pools) {
  const poolOf = (key) => pools.find((pool) => keysOf(pool).includes(key));
  const [first, second, stranger] = KEYS.webscrape;
  const { balances, unseen, inexact, customers, costOf } = evidenceOn(life, [first, second]);
  const isRecent = ({ at }) => life.world.now - at < 37 * DAY;
  const mayMislead = customers[0].topUps.some(isRecent) && [...unseen, ...inexact].some(isRecent);
  const turns = turnsOf(life, [first, second]).slice(-4);
  const isPlain =
    turns.length === 4 &&
    turns.every((each) => costOf(each) > 0) &&
    !customers[0].topUps.some(({ at }) => at > turns[0].at);
  if (!exempt("keys that have not taken turns", !isPlain || mayMislead || life.past.wrongMerges.has("webscrape"))) {
    const figures = (list) => list.map(({ balance }) => balance);
    const [ours, theirs] = [figures(balances), figures(evidenceOn(life, [stranger]).balances)];
    if (!exempt("balances that cross", Math.min(...ours) <= Math.max(...theirs) + 50)) {
      assert.equal(poolOf(first), poolOf(second), "keys that took turns on one balance are counted apart");
    }
  }

  for (const [provider, [ours, alsoOurs, theirs]] of Object.entries(KEYS)) {
    for (const key of [ours, alsoOurs].filter((each) => poolOf(each) && poolOf(each) === poolOf(theirs))) {
      const [high, low] = [[ours, alsoOurs], [theirs]].map((keys) =>
        evidenceOn(life, keys).balances.map(({ balance }) => balance),
      );
      if (provider !== "scout" && exempt("balances that cross", Math.min(...high) <= 2 * Math.max(...low) + 50))
        continue;
      const areFlat = life.world.customers.every((each) => each.provider !== provider || each.topUps.length === 0);
      const haveDiffered = provider !== "scout" && areFlat && turnsOf(life, [key, theirs]).length >= 4;
      assert(
        exempt("a wrong merge", life.past.wrongMerges.has(provider) && !haveDiffered),
        `${key} and ${theirs} count as one`,
      );
    }
  }
}

function judgeViews(life, account, views) {
  const total = totalOf(account.spent);
  const { chart, breakdowns, csv, log } = views.of(account);
  for (const [view, credits] of Object.entries({ chart, ...breakdowns, csv: totalOf(csv.period) })) {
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
  const holders = accounts.filter(({ sharesBalanceWith }) => !sharesBalanceWith);
  const pools = holders.map((holder) => [holder, ...accounts.filter((each) => each.sharesBalanceWith === holder.id)]);
  for (const { provider, remaining } of accounts) {
    if (remaining) coverage[provider === "scout" ? "scout" : "prepaid"].figures++;
  }
  const mayLackCalls = exempt("two partial copies of an aged-out day", life.past.partialCopies);
  const isInOrder = !exempt("a clock that was wrong", life.past.mixedClocks) && !mayLackCalls;
  if (isInOrder) {
    for (const provider of figures.providers) judgeCheck(life, figures, provider);
    judgeGrouping(life, pools);
  }
  for (const pool of pools) {
    const evidence = evidenceOn(life, keysOf(pool));
    if (exempt("keys of two customers on one card", evidence.customers.length > 1)) continue;
    if (isInOrder) judgeClaims(life, pool, evidence);
    const elsewhereEver = sum(pool, (account) => views.of(account).csv.ever.elsewhere);
    if (pool[0].provider === "scout") judgeAllowance(life, pool, evidence);
    else judgePrepaid(life, pool, evidence, elsewhereEver);
  }

  life.guard.judge();
  judgeAlerts(life, pools);
  const told = host.alerts.length;
  assert.deepEqual([await host.reports(), host.alerts.length], [all, told], "a second report");
  assert.deepEqual(await host.rebuiltReports(), all, "a rebuild from the stored facts");
  assert.deepEqual(await host.reportsInAnotherOrder(seed), all, "the same facts in another order");
}
