import { blocksOf } from "../../core/engine/report/sites";
import { chargeOf, isBlockable } from "../../core/engine/report/stop";
import type { AccountReport, StopReport } from "../../core/figures/figures";
import type { Provider } from "../../core/providers/provider";
import type { Call } from "../../core/records/call";
import { isIgnored, type Settings } from "../../core/records/settings";
import { roundCredits, sum } from "../../core/utilities/lists";
import { localDayStart } from "../../core/utilities/time";
import type { Spending } from "../capture/host";
import { PATIENCE_MS } from "../capture/request-steps";
import { RuleWriter } from "./rule-writer";
import { type Rule, stopRules } from "./stop-rules";

/** One account's stop as of the last report, with what the engine has recorded since. */
interface Budget {
  provider: Provider;
  keyIds: Set<string>;
  room: number;
  sites: Set<string>;
  otherSites: StopReport["otherSites"];
}

const isOf = ({ keyIds }: Budget, { keyId, signedInKeyId = keyId }: Call) =>
  keyIds.has(keyId) || keyIds.has(signedInKeyId);

/**
 * Has the browser block the sites whose account is at its budget, and no others.
 *
 * - Each report says how much room a budget has. Calls take from that as they are seen, since a report can take longer than
 *   a loop needs to spend the rest.
 * - A call is counted in one place: among those only seen, in the room since the report, or in the report.
 * - Each rule is set twice. A session rule takes effect without waiting for the disk, and a dynamic one outlasts a restart,
 *   after which a restored tab calls before the background is up.
 */
export class PageStops implements Spending {
  /** Undefined until the first report since the background woke. */
  #budgets: Budget[] | undefined;
  #settings: Settings | undefined;
  #providers: readonly Provider[] = [];
  #dayEndsAt = 0;
  readonly #onlySeen = new Map<string, Call>();
  /** The blocks last asked for. */
  #asked = "";
  readonly #writers = [
    new RuleWriter(
      () => chrome.declarativeNetRequest.getSessionRules(),
      (change) => chrome.declarativeNetRequest.updateSessionRules(change),
    ),
    new RuleWriter(
      () => chrome.declarativeNetRequest.getDynamicRules(),
      (change) => chrome.declarativeNetRequest.updateDynamicRules(change),
    ),
  ];

  constructor(private readonly askForReport: () => void) {}

  /** A rule may be left from a day that has passed, and must not wait for a report's usual turn. */
  async checkStoredRules(): Promise<void> {
    if ((await chrome.declarativeNetRequest.getDynamicRules()).length > 0) this.askForReport();
  }

  /** To be called in the engine's turn that made the report, so that no call is recorded in between. */
  takeReport(providers: readonly Provider[], accounts: readonly AccountReport[], settings: Settings): void {
    this.#providers = providers;
    this.#settings = settings;
    this.#dayEndsAt = localDayStart(Date.now(), 1);
    this.#budgets = accounts.flatMap(({ provider: providerId, keys, stop }) => {
      const provider = providers.find(({ id, isOff }) => id === providerId && !isOff);
      if (!stop || !provider) return [];
      const keyIds = new Set(keys.map(({ id }) => id));
      return { provider, keyIds, room: stop.room, sites: new Set(stop.sites), otherSites: stop.otherSites };
    });
  }

  /** Resolves once the browser's rules are those of the budgets. */
  async enforce(): Promise<void> {
    const stopped = this.#stopped();
    this.#asked = nameOf(stopped);
    const rules: Rule[] = stopped.flatMap(({ provider, blocks }) => stopRules(provider, blocks));
    await Promise.all(this.#writers.map((writer) => writer.set(rules)));
  }

  seen(requestId: string, read: (providers: readonly Provider[]) => Call | undefined): void {
    const call = this.#budgets?.length ? read(this.#providers) : undefined;
    if (!call || !this.#budgets?.some((budget) => isOf(budget, call))) return;
    if (call.site !== null && this.#settings && isIgnored(this.#settings, call.site)) return;
    this.#onlySeen.set(requestId, call);
    // If storage fails, it is never recorded.
    setTimeout(() => this.forget(requestId), 10 * PATIENCE_MS);
    this.#check();
  }

  forget(requestId: string): void {
    this.#onlySeen.delete(requestId);
  }

  recorded(before: Call | undefined, after: Call | undefined): void {
    for (const budget of this.#budgets ?? []) {
      if (before && isOf(budget, before)) budget.room += chargeOf(before);
      if (!after || !isOf(budget, after)) continue;
      budget.room -= chargeOf(after);
      if (after.site !== null && isBlockable(budget.provider, after.site)) budget.sites.add(after.site);
    }
    // What a job has cost is known only to a report.
    if (!this.#budgets || after?.job) this.askForReport();
    this.#check();
  }

  #check(): void {
    // Yesterday's room says nothing of today's.
    if (Date.now() >= this.#dayEndsAt) return void this.askForReport();
    if (nameOf(this.#stopped()) === this.#asked) return;
    // The report tries again, and says why if that fails too.
    this.enforce().then(this.askForReport, this.askForReport);
  }

  #stopped() {
    return (this.#budgets ?? []).flatMap((budget) => {
      const { provider, room, sites, otherSites } = budget;
      const coming = [...this.#onlySeen.values()].filter((call) => isOf(budget, call));
      if (roundCredits(room - sum(coming, chargeOf)) > 0) return [];
      return { provider, blocks: blocksOf([...sites], otherSites) };
    });
  }
}

const nameOf = (stopped: { provider: Provider; blocks: unknown }[]) =>
  JSON.stringify(stopped.map(({ provider, blocks }) => [provider.id, blocks]));
