import assert from "node:assert/strict";
import { exempt } from "./exemptions";
import { keyEndingIn } from "./steps";

export const [QUARTER, HOUR, DAY] = [900_000, 3_600_000, 86_400_000];

export const sum = (items, of = ({ credits }) => credits) => items.reduce((total, item) => total + of(item), 0);
export const totalOf = ({ reported, estimated, elsewhere }) => reported + estimated + elsewhere;
export const keysOf = (accounts) =>
  accounts.flatMap(({ provider, keyHints }) => keyHints.map((hint) => keyEndingIn(provider, hint)));

export function between(least, figure, most, what) {
  assert(least - 1e-6 <= figure && figure <= most + 1e-6, `${what} is ${figure}, not ${least} to ${most}`);
}

/**
 * What a call's replies have shown of its cost, in parts. Each is dated `at`, and was billed between `from` and `to`.
 * The figures are the books', or the listed price where no reply named any.
 */
function shownOf(life, call) {
  const { at, to, status, starts, customer, listPrice } = call;
  if (!(status < 400)) return [];
  const billedBy = (instant) => sum(customer.spends.filter((spend) => spend.fact === call && spend.at <= instant));
  const listed = { call, at, from: at, to, credits: Number(listPrice) || 0, isEstimate: true };
  if (!starts) return [call.isRead ? { ...listed, credits: billedBy(to), isEstimate: false } : listed];
  const polls = starts.polls.filter((poll) => life.known.has(poll));
  if (polls.length === 0 && listed.credits > 0) return [{ ...listed, to: at + DAY }];
  return [call, ...polls].map((reply, index, replies) => {
    const before = replies[index - 1];
    const credits = billedBy(reply.to) - (before ? billedBy(before.to) : 0);
    return { call, at: reply.at, from: before?.at ?? at, to: reply.to, credits, isEstimate: false };
  });
}

/** What the main computer was told of some keys, beside what really happened. */
export function evidenceOn(life, keys) {
  const facts = [...life.known].filter((fact) => keys.includes(fact.key) && !life.removed.has(fact));
  const customers = [...new Set(keys.map(life.world.customerOf))];
  const spends = customers.flatMap(({ spends }) => spends);
  const calls = facts.filter(({ kind }) => kind === "call");
  const isSeen = (fact) => life.known.has(fact) && keys.includes(fact.key);
  const wasSeenToEnd = ({ endings }) =>
    endings.some((poll) => life.known.has(poll)) && !exempt("a job in a flood", life.past.wereFewKept);
  const isExact = (fact) => fact.status >= 400 || (fact.isRead && (!fact.starts || wasSeenToEnd(fact.starts)));
  return {
    facts,
    customers,
    spends,
    isExact,
    calls,
    shown: calls.flatMap((call) => shownOf(life, call)).filter(({ credits }) => credits > 0),
    mayLackGrowthSince: (instant) =>
      exempt(
        "a job in a flood",
        life.past.wereFewKept && calls.some(({ starts, at }) => starts && at > instant - 3 * DAY),
      ),
    /** Without the call that started it, a job's later polls add nothing. */
    hasJobInFlood: exempt("a job in a flood", life.past.wereFewKept && calls.some(({ starts }) => starts)),
    balances: facts.filter(({ balance }) => balance !== undefined).sort((a, b) => (a.to ?? a.at) - (b.to ?? b.at)),
    costOf: (call) => sum(spends.filter(({ fact }) => fact === call)),
    unseen: spends.filter(({ fact }) => !isSeen(fact)),
    inexact: spends.filter(({ fact }) => isSeen(fact) && !isExact(fact)),
  };
}
