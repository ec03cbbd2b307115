import assert from "node:assert/strict";
import { answerCheck as check } from "../../src/command/cli/check";
import { iconOf } from "../../src/core/figures/accounts";
import { monthOutlook } from "../../src/extension/ui/dashboard/insights/month-outlook";
import { providerById } from "../core/support/host";
import { between, DAY, HOUR, keysOf, QUARTER, sum } from "./evidence";
import { exempt } from "./exemptions";
import { nextRenewal } from "./world";

/** The dearest call that a life makes. With no gauge, a balance is low if it never held ten calls. */
const DEAREST_CALL = 600;

const isBlockedByRefusal = ({ status }) => status.level === "blocked" && status.incidentId;

/** The most that can be counted as spent since an instant. Spend elsewhere has a date only between two balances of a cycle. */
function mostSpentSince(life, { shown, balances, unseen, inexact }, from) {
  const since = from - life.past.dateErrorMs;
  const showsFall = (each, index) =>
    each.at >= since && balances[index - 1]?.at > (each.renewedAt ?? 0) - life.past.dateErrorMs;
  if (!balances.some(showsFall)) return sum(shown.filter(({ at }) => at >= since));
  if (
    exempt(
      "a typed slip",
      balances.some(({ isSlip }) => isSlip),
    )
  )
    return Infinity;
  if (
    exempt(
      "a plan that was not told",
      balances.some(({ customer }) => customer.planChanges.length > 0),
    )
  )
    return Infinity;
  return sum(shown.filter(({ at }) => at >= since)) + sum(unseen) + sum(inexact);
}

function judgeToday(life, { spentToday }, evidence) {
  const midnight = new Date(life.world.now).setHours(0, 0, 0, 0);
  const isSure = ({ at, call }) => at >= midnight + life.past.dateErrorMs && !(call.starts && evidence.hasJobInFlood);
  // Where a job's later polls are lost, its listed price stands.
  const most = evidence.hasJobInFlood ? Infinity : mostSpentSince(life, evidence, midnight);
  between(sum(evidence.shown.filter(isSure)), spentToday, most, "today's spend");
}

function judgeRenewal(life, { resetsAt, runsOutAt, remaining, provider }, { customers: [customer] }) {
  const renewsAt = nextRenewal(customer, life.world.now);
  if (exempt("a renewal that no reading has named", provider !== "scout" && !remaining)) return;
  if (exempt("a clock that was wrong", life.past.aheadMs > 0 && provider !== "scout")) return;
  assert.equal(resetsAt === null ? Infinity : Date.parse(resetsAt), renewsAt, "the renewal");
  assert(!(Date.parse(runsOutAt) >= renewsAt), "credits run out after they renew");
}

function judgeWarnings(life, account, evidence) {
  const { status, remaining, allowance, overageUsd, runaway } = account;
  const { now } = life.world;
  const isLow = remaining && remaining.credits <= (allowance === null ? 10 * DEAREST_CALL : allowance / 5);
  if (status.kind === "low") assert(isLow, `"${status.headline}" on a gauge of ${allowance}`);
  if (status.kind === "ok")
    assert(!isLow && overageUsd === 0, `no warning with ${remaining?.credits} of ${allowance} left`);
  if (evidence.hasJobInFlood) return;
  if (runaway)
    between(
      100,
      runaway.lastHourCredits,
      mostSpentSince(life, evidence, now - HOUR - QUARTER),
      "the last hour's spend",
    );
  // At no pace that the account has shown could ten times its five weeks' spend go in three days.
  if (status.kind === "running-out" && evidence.unseen.length + evidence.inexact.length === 0) {
    // A figure that was typed too low says that the difference was spent.
    const typedAsSpent = sum(evidence.balances, ({ tooLowBy = 0 }) => tooLowBy);
    const shown = mostSpentSince(life, evidence, now - 36 * DAY) + typedAsSpent;
    between(0, remaining.credits, 10 * shown, "a balance that is running out");
  }
}

/** No tick stands, and nothing "should last", where the books run out on the use that the account has just shown. */
function judgeRoutine(life, account, { customers: [customer], spends }) {
  const { routine, world } = life;
  if (!routine || !keysOf([account]).includes(routine.key)) return;
  const { from, days, credits } = routine;
  if (exempt("a routine that was cut short", sum(spends.filter(({ at }) => at > from)) < days * credits)) return;
  const renewsAt = nextRenewal(customer, world.now);
  const monthEnd = new Date(new Date(world.now).getFullYear(), new Date(world.now).getMonth() + 1).getTime();
  const lastsUntil = world.now + (customer.account.balance / credits + 1) * DAY;
  const isPlanWrong = account.provider === "scout" && account.plan !== customer.account.terms.plan;
  if (exempt("a plan that was not told", isPlanWrong)) return;
  const what = `with ${customer.account.balance} left, at ${credits} a day`;
  if (iconOf(account) === "ok") assert(lastsUntil >= Math.min(renewsAt, world.now + 365 * DAY), `a tick ${what}`);
  if (/^Should last[^,]*$/.test(monthOutlook(account, world.now) ?? ""))
    assert(lastsUntil >= (account.resetsAt ? renewsAt : monthEnd), `"should last" ${what}`);
}

/** `check` stops a job only for a refusal or an empty balance of the last hour. */
export function judgeCheck(life, figures, provider) {
  const report = { ...figures, caps: [], generatedAt: new Date(life.host.now).toISOString() };
  const { status, words } = check(report, { provider: providerById(provider.id) });
  const isFresh = ({ at }) => life.world.now - at <= HOUR + life.past.dateErrorMs + 1_000;
  const facts = [...life.known].filter((fact) => fact.customer.provider === provider.id && isFresh(fact));
  if (!facts.some((fact) => fact.status >= 400 || fact.isLost || fact.balance === 0)) assert.equal(status, 0, words);
  const wasJustRefused = ({ provider: id, incidents: [newest], ...account }) =>
    id === provider.id && isBlockedByRefusal(account) && life.host.now - Date.parse(newest.lastAt) < 1_000;
  if (figures.accounts.some(wasJustRefused)) assert.equal(status, 1, words);
}

/** Each claim of a card is true by the books, and none that the books call for is missing. */
export function judgeClaims(life, account, evidence) {
  for (const judge of [judgeToday, judgeRoutine, judgeRenewal, judgeWarnings]) judge(life, account, evidence);
}
