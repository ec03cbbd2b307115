import type { Provider } from "../../providers/provider";
import type { Call } from "../../records/call";
import { addTo, type DayContents, emptyDay } from "../../records/day";
import { type Key, newKey } from "../../records/key";
import { isFailure, isLackOfRoom } from "../../records/outcome";
import { BALANCES, CELLS, type Cell, CHARGES, SIGN, SIGNS, SUCCESS } from "../../records/packed";
import { defaultSettings } from "../../records/settings";
import type { Facts } from "../../records/tables";
import { groupBy, roundCredits, sum } from "../../utilities/lists";
import { QUARTER_MS, quarterOf, utcDayOf } from "../../utilities/time";
import type { Format1, Old } from "./records";

/**
 * Format 1 stored derived figures beside single calls. The calls become facts as they are. What the totals, balances and
 * incidents held beyond them, of calls that had aged out, becomes frozen days.
 */

const providerOf = (keyId: string) => keyId.split(":")[0] ?? "";

function keysOf(
  account: Old<"accounts">,
  typed: Map<string, Key["typed"]>,
  startedRuns: (since: number) => number,
): Key[] {
  const { name, usdPer1000, dailyBudget, lowBalanceCredits, hidden, muted, snoozedUntil, keepNextKey } = account;
  const { firstSeenAt: at, lastCallAt, organizationId, plan, runs, separateFrom = [] } = account;
  return account.keys.map(({ id, hint, worked }) => {
    const key: Key = {
      ...newKey(account.provider, id, at),
      hint,
      worked,
      lastCallAt,
      typed: typed.get(id) ?? [],
      said: { hidden, muted, snoozedUntil, keepNextKey },
      lastSeenAt: lastCallAt ?? at,
    };
    if (id !== account.id) return { ...key, links: [{ keyId: account.id, at, kind: "merged" }] };
    const { used = 0, limit = 0, ...runTerms } = runs ?? { at };
    return {
      ...key,
      organization: organizationId === undefined ? undefined : { at, id: organizationId },
      rateCap: account.rateCap,
      concurrencyCap: account.concurrencyCap,
      // It counted the runs started since, which are now counted from the calls.
      runs: runs && { at: runs.at, limit, used: Math.max(0, used - startedRuns(runs.at)) },
      runTerms: runs && runTerms,
      said: { ...key.said, name, usdPer1000, dailyBudget, lowBalanceCredits },
      plans: plan ? [{ at: 0, plan }] : [],
      links: separateFrom.map((keyId) => ({ keyId, at, kind: "separate" })),
    };
  });
}

function callOf({ book, incidentId: _, jobGrewAt, ...call }: Old<"calls">, provider: Provider | undefined): Call {
  const { job, startedAt: from, endedAt = from, credits, costBasis } = call;
  const takesRun = provider?.endpoints.find(({ route }) => route === call.endpoint)?.takesRun;
  // The polls' figures were added into the start, and whether the job had ended was not kept.
  const sighting = { from, to: Math.max(endedAt, jobGrewAt ?? 0), credits, estimated: costBasis === "price-list" };
  const isPriced =
    job?.role === "start" && job.ids.length > 0 && (costBasis === "reported" || costBasis === "price-list");
  return {
    ...call,
    source: book ?? call.journal ?? "",
    takesRun,
    job: isPriced ? { ...job, sightings: [sighting] } : job,
  };
}

/** Each cell of a day's totals, less the calls that are still kept. */
function agedOutCells(totals: Old<"totals">, kept: readonly Old<"calls">[]) {
  const keptIn = groupBy(kept, ({ endpoint, site, startedAt }) =>
    JSON.stringify([endpoint, site, quarterOf(startedAt)]),
  );
  return totals.lines.flatMap(({ endpoint, site, cells }) =>
    CELLS.unpack(cells).flatMap((cell) => {
      const calls = keptIn.get(JSON.stringify([endpoint, site, cell.quarter])) ?? [];
      const less = (column: keyof Cell, of: (call: Call) => number | boolean) =>
        Math.max(0, roundCredits(cell[column] - sum(calls, (call) => Number(of(call)))));
      const rest = {
        ...cell,
        calls: less("calls", () => 1),
        failures: less("failures", isFailure),
        throttles: less("throttles", ({ refusal }) => isLackOfRoom(refusal?.cause)),
        unpriced: less("unpriced", ({ costBasis }) => costBasis === "unpriced"),
        reported: less("reported", ({ costBasis, credits }) => costBasis === "reported" && credits),
        estimated: less("estimated", ({ costBasis, credits }) => costBasis !== "reported" && credits),
      };
      return rest.calls > 0 ? { endpoint, site, cell: rest } : [];
    }),
  );
}

/** A quarter hour's spend is dated at its start, and its balance after it, so that each fall comes out as it was. */
function contentsOfCell({ endpoint, site, cell }: ReturnType<typeof agedOutCells>[number]): Partial<DayContents> {
  const { quarter, reported, estimated } = cell;
  const at = quarter * QUARTER_MS;
  const credits = roundCredits(reported + estimated);
  const lines = [{ endpoint, site, cells: CELLS.pack([cell]) }];
  if (credits === 0) return { lines };
  return {
    lines,
    charges: CHARGES.pack([{ quarter, from: at, to: at, credits, sure: reported, open: 0 }]),
    signs: SIGNS.pack([{ quarter, kind: SIGN.success, at, strength: SUCCESS.paid }]),
  };
}

function agedOutBalances(marks: Old<"balances">["marks"]) {
  return [...groupBy(marks, ({ at }) => quarterOf(at))].flatMap(([quarter, ofQuarter], index) => {
    const { best, seenAt } = ofQuarter.at(-1) ?? ofQuarter[0];
    if (quarterOf(seenAt) !== quarter && index > 0) return [];
    const fall = sum(ofQuarter, ({ elsewhere = 0 }) => elsewhere);
    const topUp = sum(ofQuarter, ({ topUp = 0 }) => topUp);
    // A fall needs a balance before it, and one after it that no top-up has raised.
    const steps = [
      ...(fall && index === 0 ? [best - topUp + fall] : []),
      ...(fall && topUp ? [best - topUp] : []),
      best,
    ];
    return steps.map((credits, step) => {
      const at = Math.max(seenAt - steps.length + 1, quarter * QUARTER_MS + 1) + step;
      return { quarter, from: at, to: at, credits: Math.max(0, credits), lagMs: 0, own: 0 };
    });
  });
}

function frozenDaysOf(old: Format1, marksOf: Map<string, Old<"balances">["marks"]>): Facts["days"] {
  const sourceOf = new Map(old.accounts.flatMap(({ keys }) => keys.map(({ id, book }) => [id, book])));
  const parts: { keyId: string; source: string; at: number; contents: Partial<DayContents> }[] = [];
  const add = (keyId: string, at: number, contents: Partial<DayContents>, source = sourceOf.get(keyId) ?? "") =>
    parts.push({ keyId, source, at, contents });

  const callsOf = groupBy(old.calls, ({ keyId, book, startedAt }) => `${utcDayOf(startedAt)}|${keyId}|${book}`);
  for (const totals of old.totals) {
    const source = totals.id.split("|").slice(2).join("|");
    for (const each of agedOutCells(totals, callsOf.get(`${totals.day}|${totals.keyId}|${source}`) ?? [])) {
      add(totals.keyId, each.cell.quarter * QUARTER_MS, contentsOfCell(each), source);
    }
  }
  for (const [accountId, marks] of marksOf) {
    for (const balance of agedOutBalances(marks)) add(accountId, balance.to, { balances: BALANCES.pack([balance]) });
  }
  const refused = groupBy(old.calls, ({ incidentId }) => incidentId);
  for (const { id, keyId, ...incident } of old.incidents) {
    const count = incident.count - (refused.get(id)?.length ?? 0);
    if (count > 0) {
      add(keyId, incident.firstAt, { refusals: [{ ...incident, count, quarter: quarterOf(incident.firstAt) }] });
    }
  }

  const owned = parts.filter(({ keyId }) => sourceOf.has(keyId));
  return [...groupBy(owned, ({ keyId, source, at }) => `${keyId}|${source}|${utcDayOf(at)}`).values()].map((ofDay) => {
    const [{ keyId, source, at }] = ofDay;
    const quarters = ofDay.map((part) => quarterOf(part.at));
    const frozen = { from: Math.min(...quarters) * QUARTER_MS, to: (Math.max(...quarters) + 1) * QUARTER_MS - 1 };
    const empty = emptyDay({ provider: providerOf(keyId), keyId, source }, utcDayOf(at), frozen);
    const added = ofDay.map(({ contents }) => ({ ...empty, ...contents }));
    return { ...addTo(empty, added), frozen };
  });
}

export function factsOfFormat1(old: Format1, providers: readonly Provider[]): Facts {
  const providerById = (id: string) => providers.find((provider) => provider.id === id);
  const calls = old.calls.map((call) => callOf(call, providerById(call.provider)));
  const readings = old.readings.filter(({ typed, to }) => typed || to >= old.horizon);
  const typedFacts = readings
    .filter(({ typed }) => typed)
    .map(({ keyId, to, credits }) => ({ keyId, at: to, credits }));

  const prepaidMarks = new Map<string, Old<"balances">["marks"]>();
  for (const [keyId, days] of groupBy(old.balances, ({ accountId }) => accountId)) {
    const marks = days.flatMap((day) => day.marks).sort((a, b) => a.at - b.at);
    // An allowance's balances were all typed, and the oldest are left only here.
    if (providerById(providerOf(keyId))?.plans) {
      const agedOut = marks.filter(({ seenAt }) => seenAt < old.horizon);
      typedFacts.push(...agedOut.map(({ seenAt, seen }) => ({ keyId, at: seenAt, credits: seen })));
    } else {
      const agedOut = marks.filter(({ at }) => at < old.horizon);
      prepaidMarks.set(keyId, agedOut);
    }
  }
  const distinct = new Map(typedFacts.map((balance) => [`${balance.keyId}|${balance.at}`, balance]));
  const typed = new Map<string, Key["typed"]>();
  for (const [id, { keyId, at, credits }] of distinct) {
    typed.set(keyId, [...(typed.get(keyId) ?? []), { id, at, credits }]);
  }

  const runs = calls.filter(({ takesRun, status = 0 }) => takesRun && status >= 200 && status < 300);
  const keys = old.accounts.flatMap((account) => {
    const ownRuns = runs.filter(({ keyId }) => account.keys.some(({ id }) => id === keyId));
    const runsSince = (since: number) => ownRuns.filter(({ startedAt }) => startedAt > since).length;
    return keysOf(account, typed, runsSince);
  });
  const sourceOf = new Map(old.accounts.flatMap((account) => account.keys.map(({ id, book }) => [id, book])));
  return {
    settings: defaultSettings(),
    gaps: old.gaps,
    unwatched: [],
    journalCursors: Object.entries(old.journalCursors).map(([journal, cursor]) => ({ journal, cursor })),
    keys,
    days: frozenDaysOf(old, prepaidMarks),
    readings: readings
      .filter((reading) => !reading.typed)
      .map(({ id, keyId, from, to, credits }) => ({
        id,
        provider: providerOf(keyId),
        keyId,
        source: sourceOf.get(keyId),
        startedAt: from,
        endedAt: to,
        balance: credits,
      })),
    calls,
    aside: [],
  };
}
