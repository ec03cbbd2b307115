import browser from "webextension-polyfill";
import type { Alert } from "../core/alerts/alert";
import { nextChangeAt, takeAlerts } from "../core/alerts/take-alerts";
import type { Ledger } from "../core/ledger/ledger";
import { isPruningDue, prune } from "../core/ledger/prune";
import { accountReports } from "../core/report/account-report";
import { type Report, SAVED_REPORT_KEY } from "../core/report/report";
import { defaultSettings } from "../core/settings";
import { toIso } from "../core/time";
import { showBadge } from "./badge";
import type { Books } from "./books";
import type { Notifications } from "./notifications";
import { DAMAGED, problemOf } from "./problems";
import { Wakeup } from "./wakeup";

/** Changes gather for this long, so that a busy page costs a few reports a second and not one for each call. */
const GATHER_MS = 250;
const STORAGE_RETRY_MS = 5_000;

interface Snapshot {
  figures: Omit<Report, "siteAccess" | "notificationsBlocked" | "generatedAt">;
  alerts: Alert[];
  nextAt: number;
}

async function takeSnapshot(ledger: Ledger): Promise<Snapshot> {
  const dueAt = (await ledger.settle()) ?? Number.POSITIVE_INFINITY;
  const now = ledger.now();
  const accounts = accountReports(ledger, now);
  const { settings, tappedOrigins, relayOrigin, relayError = null, damagedAt } = ledger.profile;
  const relay = relayOrigin ? { origin: relayOrigin, connected: relayError === null, error: relayError } : null;
  return {
    figures: { accounts, settings, tappedOrigins, relay, problems: damagedAt ? [DAMAGED] : [] },
    alerts: takeAlerts(ledger, accounts, now),
    nextAt: Math.min(dueAt, nextChangeAt(ledger, accounts, now)),
  };
}

const unreadable = (error: unknown): Snapshot => ({
  figures: { accounts: [], settings: defaultSettings(), tappedOrigins: [], relay: null, problems: [problemOf(error)] },
  alerts: [],
  nextAt: Number.POSITIVE_INFINITY,
});

/** Makes the one report, and from it the saved copy, the badge and the notifications. */
export class Publisher {
  readonly #wakeup = new Wakeup("publish", () => this.publish());
  #gathering: ReturnType<typeof setTimeout> | undefined;
  #savedText: string | undefined;
  #storedAt = 0;

  constructor(
    private readonly books: Books,
    private readonly notifications: Notifications,
  ) {}

  soon = () => {
    this.#gathering ??= setTimeout(() => this.publish(), GATHER_MS);
  };

  /** Many calls in one turn, as from a relay's backlog, still make one report. */
  atOnce = () => {
    clearTimeout(this.#gathering);
    this.#gathering = setTimeout(() => this.publish());
  };

  async publish(): Promise<Report> {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    const { books } = this;
    const [siteAccess, notificationsBlocked] = await Promise.all([
      browser.permissions.contains({ origins: browser.runtime.getManifest().host_permissions }),
      this.notifications.areBlocked(),
    ]);
    const { figures, alerts, nextAt } = await books.read(takeSnapshot).catch(unreadable);
    // First, so that the dashboard finds in storage what the report says, and no crash can repeat an alert.
    await this.#store();

    const failure = books.store.failure ?? books.lostChange;
    if (failure && figures.problems.every(({ kind }) => kind === "damaged"))
      figures.problems.unshift(problemOf(failure));
    const state = { ...figures, siteAccess, notificationsBlocked };
    const report = { ...state, generatedAt: toIso(Date.now()) };

    const needsRetry = report.problems.some(({ kind }) => kind === "storage");
    this.#wakeup.set(needsRetry ? Math.min(nextAt, Date.now() + STORAGE_RETRY_MS) : nextAt);
    await Promise.allSettled([this.#announce(alerts), this.#save(report, JSON.stringify(state)), showBadge(report)]);
    books.read((ledger) => (isPruningDue(ledger) ? prune(ledger) : undefined)).catch(() => {});
    return report;
  }

  async #store(): Promise<void> {
    if (this.books.store.failure && Math.abs(Date.now() - this.#storedAt) < STORAGE_RETRY_MS) return;
    this.#storedAt = Date.now();
    await this.books.store.save().catch(() => {});
  }

  async #announce(alerts: readonly Alert[]): Promise<void> {
    // The next report says that notifications are blocked.
    for (const alert of alerts) if (!(await this.notifications.alert(alert))) this.soon();
  }

  async #save(report: Report, text: string): Promise<void> {
    if (text === this.#savedText) return;
    this.#savedText = text;
    await browser.storage.local.set({ [SAVED_REPORT_KEY]: report }).catch(() => {
      this.#savedText = undefined;
    });
  }
}
