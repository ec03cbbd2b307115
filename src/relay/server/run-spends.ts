import { groupBy, roundCredits, sum } from "../../basics/lists";
import type { Engine } from "../../engine/engine";
import type { Call } from "../../engine/records/call";
import { isUnpriced } from "../../engine/records/job-cost";
import { isBadKey, isThrottle } from "../../engine/records/outcome";
import type { AccountReport } from "../../engine/report/report";
import type { Guarded, RunSummary } from "../base/control";

/** A run that is killed never asks for its summary. */
const MAX_RUNS = 1_000;

type Totals = RunSummary["providers"][number];

interface RunSpend {
  totals: Totals[];
  keyIds: Set<string>;
  guarded: Guarded[];
  /** Their cost is known only at the end, from the polls. */
  jobStarts: Call[];
  /** The accounts as they were when the run began. */
  before?: Promise<AccountReport[] | undefined>;
}

const totalsOf = (call: Call): Totals => ({
  provider: call.provider,
  calls: 1,
  credits: call.credits,
  unpriced: Number(isUnpriced(call)),
  throttles: Number(isThrottle(call.refusal?.cause)),
});

const addedUp = (totals: Totals[]): Totals[] =>
  [...groupBy(totals, ({ provider }) => provider)].map(([provider, own]) => ({
    provider,
    calls: sum(own, ({ calls }) => calls),
    credits: roundCredits(sum(own, ({ credits }) => credits)),
    unpriced: sum(own, ({ unpriced }) => unpriced),
    throttles: sum(own, ({ throttles }) => throttles),
  }));

function growthOfSpendElsewhere(before: AccountReport[], after: AccountReport[]): RunSummary["unexplained"] {
  const growths = after.map(({ id, keys, spent }) => {
    // Accounts may have been joined since.
    const parts = before.filter((earlier) => keys.some((key) => earlier.keys.some(({ id }) => id === key.id)));
    return [id, roundCredits(spent.elsewhere - sum(parts, (part) => part.spent.elsewhere))] as const;
  });
  return Object.fromEntries(growths.filter(([, credits]) => credits > 0));
}

/** What each run under way has spent. */
export class RunSpends {
  readonly #spends = new Map<string, RunSpend>();

  of(runId: string): RunSpend {
    const spend: RunSpend = this.#spends.get(runId) ?? { totals: [], keyIds: new Set(), guarded: [], jobStarts: [] };
    // Set anew, so that the first in the map is the one silent for longest.
    this.#spends.delete(runId);
    this.#spends.set(runId, spend);
    const [silent] = this.#spends.keys();
    if (silent && this.#spends.size > MAX_RUNS) this.#spends.delete(silent);
    return spend;
  }

  add(runId: string, call: Call): void {
    const spend = this.of(runId);
    if (!isBadKey(call)) spend.keyIds.add(call.keyId);
    if (call.job?.role === "start") spend.jobStarts.push(call);
    else spend.totals = addedUp([...spend.totals, totalsOf(call)]);
  }

  /** The engine must have taken in the run's calls. */
  async end(
    runId: string,
    engine: Engine,
    accounts: AccountReport[],
  ): Promise<Omit<RunSummary, "report" | "refusedFor">> {
    const { totals, keyIds, guarded, jobStarts, before } = this.of(runId);
    this.#spends.delete(runId);
    const jobs = await Promise.all(jobStarts.map(async (start) => (await engine.call(start.id)) ?? start));
    const unexplained = growthOfSpendElsewhere((await before) ?? accounts, accounts);
    return { providers: addedUp([...totals, ...jobs.map(totalsOf)]), keyIds: [...keyIds], guarded, unexplained };
  }
}
