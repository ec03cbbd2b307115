import assert from "node:assert/strict";
import { exempt } from "./exemptions";
import { judgeAlerts } from "./judge-alerts";
import { KEYS } from "./steps";
import { monthStart } from "./world";

const [QUARTER, DAY] = [900_000, 86_400_000];

const sum = (items, of = ({ credits }) => credits) => items.reduce((total, item) => total + of(item), 0);
const totalOf = ({ reported, estimated, elsewhere }) => reported + estimated + elsewhere;
const keysOf = (accounts) =>
  accounts.flatMap(({ provider, keyHints }) =>
    keyHints.map((hint) => KEYS[provider].find((key) => key.endsWith(hint))),
  );

function between(least, figure, most, what) {
  assert(least - 1e-6 <= figure && figure <= most + 1e-6, `${what} is ${figure}, not ${least} to ${most}`);
}

/** What the main computer was told of some keys, beside what really happened. */
function evidenceOn(life, keys) {
  const facts = [...life.known].filter((fact) => keys.includes(fact.key) && !life.removed.has(fact));
  const customers = [...new Set(keys.map(life.world.customerOf))];
  const spends = customers.flatMap(({ spends }) => spends);
  const isSeen = (fact) => life.known.has(fact) && keys.includes(fact.key);
  const wasSeenToEnd = ({ endings }) =>
    endings.some((poll) => life.known.has(poll)) && !exempt("a job in a flood", life.past.wereFewKept);
  const isExact = (fact) => fact.status >= 400 || (fact.isRead && (!fact.starts || wasSeenToEnd(fact.starts)));
  return {
    facts,
    customers,
    spends,
    isExact,
    calls: facts.filter(({ kind }) => kind === "call"),
    balances: facts.filter(({ balance }) => balance !== undefined).sort((a, b) => (a.to ?? a.at) - (b.to ?? b.at)),
    costOf: (call) => sum(spends.filter(({ fact }) => fact === call)),
    unseen: spends.filter(({ fact }) => !isSeen(fact)),
    inexact: spends.filter(({ fact }) => isSeen(fact) && !isExact(fact)),
  };
}

function judgeCalls(life, account) {
  const { calls, costOf, isExact } = evidenceOn(life, keysOf([account]));
  const errorMs = exempt("a clock that was wrong", life.past.dateErrorMs > 0) ? life.past.dateErrorMs : 0;
  const from = Date.parse(account.periodStart);
  const [surely, maybe] = [from + errorMs, from - errorMs].map((start) => calls.filter(({ at }) => at >= start));
  if (exempt("two partial copies of an aged-out day", life.past.partialCopies)) return;
  const { reported, estimated } = account.spent;
  between(surely.length, account.calls, maybe.length, "calls");
  between(sum(surely.filter(isExact), costOf), reported, sum(maybe, costOf), "reported spend");
  if (account.unpricedCalls === 0)
    between(sum(surely, costOf), reported + estimated, Infinity, "spend said to be whole");
  // Doubt is allowed only where there is cause for it.
  between(
    0,
    account.unpricedCalls,
    maybe.filter((call) => call.isLost || (call.starts && !isExact(call))).length,
    "unpriced calls",
  );
  between(
    0,
    estimated,
    sum(
      maybe.filter(({ isRead, isLost }) => !isRead && !isLost),
      costOf,
    ),
    "estimated spend",
  );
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

/** Nothing else moved the balance while this one was being taken. */
const isQuiet = (balance, { spends, customers: [{ topUps }] }) =>
  ![...spends, ...topUps].some(({ at, fact }) => {
    const [from, to] = fact && !fact.starts ? [fact.at, fact.to] : [at - 100, at + 100];
    return fact !== balance && from <= balance.to && to >= balance.at - balance.lagMs;
  });

function judgePrepaid(life, pool, evidence, elsewhereEver) {
  const { balances, unseen, inexact, facts, customers } = evidence;
  const [{ topUps, account: truth }] = customers;
  const last = balances.at(-1);
  const elsewhere = sum(pool, ({ spent }) => spent.elsewhere);
  const opening = balances.findLast(({ to }) => to < Date.parse(pool[0].periodStart) - DAY);
  // The fall that a balance shows may have been held back by the overlapping calls of many before it.
  const since = exempt("the date of a fall", opening && isQuiet(opening, evidence)) ? opening.at - QUARTER : 0;
  const inPeriod = (spends) => sum(spends.filter(({ at }) => at >= since));
  const doubt = pool.some(({ elsewhereInexact }) => elsewhereInexact) ? inPeriod(inexact) : 0;
  between(0, elsewhere, inPeriod(unseen) + doubt, "spend elsewhere");

  const firm = balances.filter(
    (each, index) =>
      Math.floor(balances[index + 1]?.at / QUARTER) !== Math.floor(each.at / QUARTER) &&
      !exempt("a balance taken while calls were under way", !isQuiet(each, evidence)),
  );
  const provable = sum(firm, (later) => {
    const earlier = firm[firm.indexOf(later) - 1];
    if (exempt("spend before the first balance", !earlier)) return 0;
    const within = (marginMs) => (each) => each.at > earlier.takenAt - marginMs && each.at < later.takenAt + marginMs;
    if (exempt("spend beside a top-up", topUps.some(within(QUARTER + life.past.dateErrorMs)))) return 0;
    const isDoubtful = facts.some((fact) => fact.kind === "call" && !evidence.isExact(fact) && within(QUARTER)(fact));
    const isAtWork = facts.some(({ starts, at }) => starts && at < later.to && at > earlier.at - 2 * DAY);
    return isDoubtful || isAtWork ? 0 : sum(unseen.filter(within(0)));
  });
  between(provable, elsewhereEver, sum(unseen) + sum(inexact), "spend elsewhere in all history");

  for (const { remaining } of pool) {
    if (!last) assert.equal(remaining, null, "a balance from nowhere");
    if (remaining?.source === "reported") {
      const isSource = ({ balance, to }) =>
        balance === remaining.credits && Math.abs(to - Date.parse(remaining.asOf)) <= life.past.dateErrorMs;
      assert(balances.some(isSource), `no balance of ${remaining.credits} was seen at ${remaining.asOf}`);
    }
    if (!last || exempt("a balance taken while calls were under way", !isQuiet(last, evidence))) continue;
    if (
      exempt(
        "spend since the last balance",
        [...unseen, ...inexact, ...topUps].some(({ at }) => at > last.takenAt),
      )
    )
      continue;
    if (facts.some(({ starts, at }) => starts && at < last.to && at > last.at - 2 * DAY)) continue;
    assert.equal(remaining?.credits, truth.balance, "what is left");
  }
}

function judgeAllowance(life, [account], { balances, unseen, inexact, customers: [customer], calls, isExact }) {
  const { remaining, spent, plan, overageUsd } = account;
  const { books, terms } = customer.account;
  const from = monthStart(life.world.now);
  const inMonth = (items) => items.filter(({ at }) => at >= from);
  const typed = inMonth(balances);
  const isNearMonthStart = [...calls, ...balances].some(({ at }) => Math.abs(at - from) < life.past.dateErrorMs);
  if (exempt("a clock that was wrong", isNearMonthStart)) return;
  if (
    exempt(
      "a typed slip",
      typed.some(({ isSlip }) => isSlip),
    )
  )
    return;
  const mayMissChange = life.past.losses.has(customer) || life.past.wrongMerges.has("scout") || account.keys.length > 1;
  const isPlanUntold = plan === null ? customer.planChanges.length > 0 : plan !== terms.plan;
  if (exempt("a plan that was not told", isPlanUntold || (mayMissChange && customer.planChanges.length > 0))) return;

  between(
    0,
    spent.elsewhere,
    sum(inMonth(unseen)) + (account.elsewhereInexact ? sum(inMonth(inexact)) : 0),
    "spend elsewhere",
  );
  between(0, overageUsd, books.overageUsd, "overage");
  if (remaining?.atMost) between(books.balance, remaining.credits, Infinity, "the most that is left");
  const last = typed.at(-1);
  if (!last && plan === null) return assert(!remaining?.credits, "a balance from nowhere");
  if (account.status.level === "blocked" || exempt("a typed zero", last?.balance === 0)) return;
  const isWhole =
    inMonth(calls).every(isExact) && !calls.some(({ starts, at }) => starts && at < last?.at && at > last.at - 2 * DAY);
  if (last && plan && isWhole) {
    assert.equal(spent.elsewhere, sum(inMonth(unseen).filter(({ at }) => at < last.at)), "the month's spend elsewhere");
  }
  if (
    exempt(
      "spend since the last balance",
      inMonth(unseen).some(({ at }) => at > (last?.at ?? 0)),
    ) ||
    !isWhole
  )
    return;
  assert.equal(remaining.credits, books.balance, "what is left");
  if (plan) between(books.overageUsd, overageUsd, books.overageUsd, "overage");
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
  if (!exempt("a clock that was wrong", life.past.mixedClocks) && !life.past.partialCopies) {
    judgeGrouping(life, pools);
    for (const pool of pools) {
      const evidence = evidenceOn(life, keysOf(pool));
      if (evidence.customers.length > 1) continue;
      if (pool[0].provider === "scout") judgeAllowance(life, pool, evidence);
      else
        judgePrepaid(
          life,
          pool,
          evidence,
          sum(pool, (account) => views.of(account).csv.ever.elsewhere),
        );
    }
  }

  life.guard.judge();
  judgeAlerts(life, pools);
  const told = host.alerts.length;
  assert.deepEqual([await host.reports(), host.alerts.length], [all, told], "a second report");
  assert.deepEqual(await host.rebuiltReports(), all, "a rebuild from the stored facts");
  assert.deepEqual(await host.reportsInAnotherOrder(seed), all, "the same facts in another order");
}
