import assert from "node:assert/strict";
import { between, DAY, QUARTER, sum } from "./evidence";
import { exempt } from "./exemptions";
import { monthStart } from "./world";

const PLANS = {
  free: { credits: 1_500 },
  builder: { credits: 5_500, usd: 29, usdPer1000: 9 },
  scale: { credits: 25_500, usd: 99, usdPer1000: 6 },
};

/** How many figures of what is left there were to judge, and how many of them were held to one exact value. */
export const coverage = { prepaid: { figures: 0, exact: 0 }, scout: { figures: 0, exact: 0 } };

/** Nothing else moved the balance while this one was being taken. */
const isQuiet = (balance, { spends, customers: [{ topUps }] }) =>
  ![...spends, ...topUps].some(({ at, fact }) => {
    const [from, to] = fact && !fact.starts ? [fact.at, fact.to] : [at - 100, at + 100];
    return fact !== balance && from <= balance.to && to >= balance.at - balance.lagMs;
  });

/** Some of a job's cost was billed at a time that may lie on either side of these. */
const isJobAtWork = ({ shown, mayLackGrowthSince }, from, to) =>
  mayLackGrowthSince(from) ||
  exempt(
    "a job at work as a balance was taken",
    shown.some((part) => part.call.starts && part.from <= to && part.to >= from),
  );

const shownSince = ({ shown }, balance) =>
  sum(shown.filter(({ call, to }) => call !== balance && to > (balance.to ?? balance.at)));

function judgeElsewhere(life, account, evidence, elsewhereEver) {
  const { balances, unseen, inexact, facts, customers } = evidence;
  const [{ topUps }] = customers;
  const { elsewhere } = account.spent;
  const opening = balances.findLast(({ to }) => to < Date.parse(account.periodStart) - DAY);
  // The fall that a balance shows may have been held back by the overlapping calls of many before it.
  const isFirm =
    opening && isQuiet(opening, evidence) && !isJobAtWork(evidence, opening.at - opening.lagMs, opening.to);
  const since = exempt("the date of a fall", isFirm) ? opening.at - QUARTER : 0;
  const inPeriod = (spends) => sum(spends.filter(({ at }) => at >= since));
  const doubt = account.elsewhereInexact ? inPeriod(inexact) : 0;
  between(0, elsewhere, inPeriod(unseen) + doubt, "spend elsewhere");

  const firm = balances.filter(
    (each, index) =>
      Math.floor(balances[index + 1]?.at / QUARTER) !== Math.floor(each.at / QUARTER) &&
      !exempt("a balance taken while calls were under way", !isQuiet(each, evidence)),
  );
  const provable = sum(firm, (later) => {
    const earlier = firm[firm.indexOf(later) - 1];
    const isSameCycle =
      earlier && earlier.renewsAt === later.renewsAt && earlier.at - earlier.lagMs > earlier.renewedAt;
    if (exempt("spend before the first balance", !earlier || (later.renewsAt && !isSameCycle))) return 0;
    const within = (marginMs) => (each) => each.at > earlier.takenAt - marginMs && each.at < later.takenAt + marginMs;
    if (exempt("spend beside a top-up", topUps.some(within(QUARTER + life.past.dateErrorMs)))) return 0;
    const isDoubtful = facts.some((fact) => fact.kind === "call" && !evidence.isExact(fact) && within(QUARTER)(fact));
    const isAtWork = [earlier, later].some(({ at, to, lagMs }) => isJobAtWork(evidence, at - lagMs, to));
    return isDoubtful || isAtWork ? 0 : sum(unseen.filter(within(0)));
  });
  between(provable, elsewhereEver, sum(unseen) + sum(inexact), "spend elsewhere in all history");
}

/** A plan's size where there is one. Otherwise some balance since the last clear recharge. */
function judgeGauge({ allowance, remaining }, evidence) {
  const { balances, customers } = evidence;
  const { planCredits } = customers[0].account.terms;
  if (planCredits) return assert.equal(allowance, Math.max(planCredits, remaining.credits), "the gauge's scale");
  const isRecharge = (each, index) => {
    const before = balances[index - 1];
    const isClear = before && each.balance - before.balance >= Math.max(200, each.balance / 4);
    return isClear && [before, each].every((one) => isQuiet(one, evidence)) && each.at - before.to > QUARTER;
  };
  const since = balances.slice(Math.max(0, balances.findLastIndex(isRecharge)));
  if (allowance !== null)
    between(remaining.credits, allowance, Math.max(...since.map(({ balance }) => balance)), "the gauge's scale");
}

/** Facts that a restore may have brought out of order, or only in part, lie before this instant. */
function soundFrom({ past }) {
  const isMixed = exempt("a clock that was wrong", past.mixedClocks);
  const isPartial = exempt("two partial copies of an aged-out day", past.partialCopies);
  return isMixed || isPartial ? past.restoredAt + past.dateErrorMs + QUARTER : 0;
}

function judgePrepaidLeft(life, { remaining }, evidence) {
  const last = evidence.balances.at(-1);
  if (last.at < soundFrom(life)) return;
  if (evidence.customers[0].renewedAt > last.to)
    return assert.equal(remaining, null, "a balance from before the renewal");
  if (exempt("a balance taken while calls were under way", !isQuiet(last, evidence))) return;
  if (isJobAtWork(evidence, last.at - last.lagMs, last.to)) return;
  // Where more was spent than there was, a top-up has gone unreported.
  const left = last.balance - shownSince(evidence, last);
  assert.equal(remaining?.credits, left < 0 ? undefined : left, "what is left");
  if (remaining) coverage.prepaid.exact++;
}

export function judgePrepaid(life, account, evidence, elsewhereEver) {
  const { balances } = evidence;
  const { dateErrorMs } = life.past;
  const isNearRenewal = ({ at, renewsAt, renewedAt }) =>
    [renewsAt, renewedAt].some((edge) => Math.abs(edge - at) < dateErrorMs);
  if (exempt("a clock that was wrong", balances.some(isNearRenewal))) return;
  if (balances.length > 0) judgePrepaidLeft(life, account, evidence);
  else assert.equal(account.remaining, null, "a balance from nowhere");
  if (soundFrom(life) > 0) return;

  judgeElsewhere(life, account, evidence, elsewhereEver);
  if (account.remaining) {
    const { source, credits, asOf } = account.remaining;
    const isSource = ({ balance, to }) => balance === credits && Math.abs(to - Date.parse(asOf)) <= dateErrorMs;
    assert(source !== "reported" || balances.some(isSource), `no balance of ${credits} was seen at ${asOf}`);
    judgeGauge(account, evidence);
  }
}

function judgeBill({ bill, overageUsd, plan }, overage) {
  const { usd, usdPer1000 = 0 } = PLANS[plan];
  const owed = (overage * usdPer1000) / 1_000;
  between(owed, overageUsd, owed, "overage");
  if (!usd) return assert.equal(bill, null, "a bill on a free plan");
  between(usd + owed - 0.005, bill.usd, bill.projected ? Infinity : usd + owed + 0.005, "the bill");
}

export function judgeAllowance(life, account, evidence) {
  const { balances, unseen, inexact, customers, calls, isExact, shown } = evidence;
  const [customer] = customers;
  const { remaining, spent, plan, overageUsd, allowance } = account;
  const { books, terms } = customer.account;
  const from = monthStart(life.world.now);
  const inMonth = (items) => items.filter(({ at }) => at >= from);
  const typed = inMonth(balances);
  const last = typed.at(-1);
  const isNearMonthStart = [...calls, ...balances].some(({ at }) => Math.abs(at - from) < life.past.dateErrorMs);
  if (exempt("a clock that was wrong", isNearMonthStart)) return;
  if ((last?.at ?? from) < soundFrom(life)) return;
  if (plan) assert.equal(allowance, Math.max(PLANS[plan].credits, remaining.credits), "the gauge's scale");
  if (!last && plan === null) return assert(!remaining?.credits, "a balance from nowhere");

  const mayMissChange = life.past.losses.has(customer) || life.past.wrongMerges.has("scout") || account.keys.length > 1;
  const isPlanUntold = plan === null ? customer.planChanges.length > 0 : plan !== terms.plan;
  const isPlanInDoubt = exempt(
    "a plan that was not told",
    isPlanUntold || (mayMissChange && customer.planChanges.length > 0),
  );
  const hasSlip = exempt(
    "a typed slip",
    typed.some(({ isSlip }) => isSlip),
  );
  if (!isPlanInDoubt && !hasSlip && soundFrom(life) < from) {
    const doubt = account.elsewhereInexact ? sum(inMonth(inexact)) : 0;
    // A job of last month that was not seen to end may have worked on, as nothing of this month's calls shows.
    const ofLastMonth = sum(inMonth(inexact).filter(({ fact }) => fact.at < from));
    between(0, spent.elsewhere, sum(inMonth(unseen)) + doubt + ofLastMonth, "spend elsewhere");
    between(0, overageUsd, books.overageUsd, "overage");
    if (remaining?.atMost) between(books.balance, remaining.credits, Infinity, "the most that is left");
    const isWhole = inMonth(inexact).length === 0 && inMonth(calls).every(isExact);
    const isClear = last && !isJobAtWork(evidence, last.at, last.at) && !exempt("a typed zero", last.balance === 0);
    if (plan && isWhole && isClear)
      assert.equal(
        spent.elsewhere,
        sum(inMonth(unseen).filter(({ at }) => at < last.at)),
        "the month's spend elsewhere",
      );
  }

  if (exempt("a refusal on Scout", remaining?.source === "reported")) return;
  if (evidence.mayLackGrowthSince(last?.at ?? from)) return;
  const mayHaveNewPlan = last && Math.max(life.past.planToldAt, life.past.restoredAt) >= last.at;
  if (mayHaveNewPlan && (isPlanInDoubt || hasSlip)) return;
  if (exempt("a typed zero", last?.balance === 0)) return;
  const planChange = mayHaveNewPlan && plan ? PLANS[plan].credits - PLANS[last.plan].credits : 0;
  const left = last
    ? last.balance + planChange - shownSince(evidence, last)
    : PLANS[plan].credits - sum(inMonth(shown));
  assert.equal(remaining.credits, Math.max(0, left), "what is left");
  if (plan) judgeBill(account, Math.max(0, -left));
  coverage.scout.exact++;
}
