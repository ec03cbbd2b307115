import { Counter, Gauge, Registry } from "prom-client";
import { totalOf } from "../../../core/engine/derive/totals";
import type { AccountReport } from "../../../core/figures/figures";
import { CAUSES } from "../../../core/providers/provider";
import { firstRecentDay } from "../../../core/records/context";
import type { Day } from "../../../core/records/day";
import { byId, roundCredits } from "../../../core/utilities/lists";
import { SECOND_MS } from "../../../core/utilities/time";
import type { Guarded } from "../control/control";
import type { RelayFigures } from "../figures/relay-figures";

/** The start of a key's SHA-256, which is the same on every machine and tells nothing of the key. */
const ACCOUNT_LABEL_LENGTH = 12;

const accountLabel = (keyIds: string[]) => keyIds.toSorted()[0]?.split(":")[1]?.slice(0, ACCOUNT_LABEL_LENGTH) ?? "";

/** Only that one is given, so that a sum counts no credit twice, and an alert on a low balance misses none. */
function isLowestOfSharers(account: AccountReport, accounts: readonly AccountReport[]): boolean {
  const sharers = accounts.filter(({ id, remaining }) => remaining && account.mayShareWith.includes(id));
  const leftIn = ({ remaining }: AccountReport) => remaining?.credits ?? 0;
  return sharers.every((other) => (leftIn(account) - leftIn(other) || byId(account, other)) < 0);
}

/** The engine's figures for Prometheus. Counters begin at 0 with the relay, and rise by what each day's totals have gained. */
export async function createMetrics(figures: RelayFigures, guarded: readonly Guarded[]) {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `quota_watch_${name}`,
    help,
    labelNames: ["provider", ...labelNames],
    registers: [registry],
  });
  const calls = new Counter(named("calls_total", "Calls sent to the provider, failed ones too."));
  const credits = new Counter(named("credits_total", "Credits that those calls cost, reported or estimated."));
  const refusals = new Counter(named("refusals_total", "Calls that were refused or got no reply.", "cause"));
  const unpriced = new Gauge(named("unpriced_calls", "Calls of unknown cost in the provider's period."));
  const balance = new Gauge(named("balance_credits", "Credits left. Absent while that is unknown.", "account"));
  const seenAt = new Gauge(
    named("balance_timestamp_seconds", "When the balance that this rests on was seen.", "account"),
  );
  const isBound = new Gauge(named("balance_is_upper_bound", "1 if unseen spend would lower the balance.", "account"));
  const mayBeShared = new Gauge(
    named("balance_may_be_shared", "1 if it stands for other accounts too, which may share its balance.", "account"),
  );

  const capLimit = new Gauge(named("cap_limit_credits", "A cap, or a paired browser's budget.", "per", "account"));
  const capSpent = new Gauge(named("cap_spent_credits", "What has counted toward it in its period.", "per", "account"));
  const stopped = new Counter(named("stopped_calls_total", "Calls that Quota Watch itself refused.", "reason"));
  const waited = new Counter(
    named("wait_seconds_total", "Time that calls waited for pacing or for other calls' holds."),
  );

  let counted = new Map<string, number>();
  async function count(): Promise<Day[]> {
    const { days: ofTeam } = await figures.history(firstRecentDay(Date.now()));
    // So that the sum over all machines counts each call once.
    const days = ofTeam.filter(({ source }) => source === figures.identity.journalId);
    const totals = new Map<string, { counter: Counter; labels: Record<string, string>; value: number }>();
    for (const day of days) {
      const add = (name: string, counter: Counter, value: number, labels = {}) => {
        const id = `${day.day} ${day.provider} ${name}`;
        const sum = value + (totals.get(id)?.value ?? 0);
        totals.set(id, { counter, labels: { provider: day.provider, ...labels }, value: sum });
      };
      const total = totalOf([day]);
      add("calls", calls, total.calls);
      add("credits", credits, total.reported + total.estimated);
      for (const { cause, count } of day.refusals) add(cause, refusals, count, { cause });
    }
    for (const [id, { counter, labels, value }] of totals) {
      counter.inc(labels, Math.max(0, roundCredits(value - (counted.get(id) ?? 0))));
    }
    counted = new Map([...totals].map(([id, { value }]) => [id, Math.max(value, counted.get(id) ?? 0)]));
    return days;
  }

  await count();
  registry.resetMetrics();

  async function scrape(): Promise<string> {
    const { accounts, caps } = (await figures.report()).report;
    const ownDays = await count();
    for (const gauge of [unpriced, balance, seenAt, isBound, mayBeShared, capLimit, capSpent, stopped, waited])
      gauge.reset();
    for (const { provider, per, keyIds, keyEnding, credits, spent } of caps) {
      const labels = { provider, per, account: keyEnding ? `…${keyEnding}` : accountLabel(keyIds ?? []) };
      capLimit.set(labels, credits);
      capSpent.set(labels, spent);
    }
    for (const { id: provider } of figures.settings.providers) {
      // A series that first appeared with a value would have that value missed by `increase`.
      for (const counter of [calls, credits]) counter.inc({ provider }, 0);
      for (const cause of CAUSES) refusals.inc({ provider, cause }, 0);
      const own = guarded.find((each) => each.provider === provider);
      for (const reason of ["cap", "pace"] as const) stopped.inc({ provider, reason }, own?.refused[reason] ?? 0);
      waited.inc({ provider }, (own?.waits?.totalMs ?? 0) / SECOND_MS);
    }
    for (const account of accounts) {
      const { provider, remaining, keys, mayShareWith } = account;
      const days = ownDays.filter(({ keyId }) => keys.some(({ id }) => id === keyId));
      const periodStart = Date.parse(account.periodStart);
      unpriced.inc({ provider }, totalOf(days, [], periodStart).unpriced);
      if (!remaining || !isLowestOfSharers(account, accounts)) continue;
      const labels = { provider, account: accountLabel(keys.map(({ id }) => id)) };
      balance.set(labels, remaining.credits);
      seenAt.set(labels, Date.parse(remaining.asOf) / SECOND_MS);
      isBound.set(labels, Number(remaining.atMost === true));
      mayBeShared.set(labels, Number(mayShareWith.length > 0));
    }
    return registry.metrics();
  }
  return { scrape, contentType: registry.contentType };
}
