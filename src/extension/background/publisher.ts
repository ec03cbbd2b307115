import browser from "webextension-polyfill";
import type { Engine } from "../../core/engine/engine";
import type { Alerts } from "../../core/engine/report/alerts";
import { standingCaps } from "../../core/engine/report/relay-caps";
import { type KeyOwner, type Report, SAVED_REPORT_KEY, SAVED_TOTALS_KEY } from "../../core/formats/report";
import { dailyTotalsOf } from "../../core/insights/daily-totals";
import type { History } from "../../core/insights/history";
import { resolveRange } from "../../core/insights/range";
import type { Provider } from "../../core/providers/provider";
import { defaultSettings } from "../../core/records/settings";
import { Queue } from "../../core/utilities/queue";
import { SECOND_MS, toIso, utcDayOf } from "../../core/utilities/time";
import { showBadge } from "./badge";
import { type EngineQueue, STORAGE_RETRY_MS } from "./engine-queue";
import type { Notifications } from "./notifications";
import type { PageStops } from "./page-stops";
import { problemOf, setAsideProblem } from "./problems";
import { Wakeup } from "./wakeup";

const GATHER_MS = 250;
/** Between reports, so that a busy page costs about one a second, however long the history makes each. */
const SHORTEST_REST_MS = 750;
/** With very many accounts a report takes long, and must still leave most of the time free. */
const REST_PER_WORK = 4;
const LONGEST_REST_MS = 2_000;

interface Snapshot {
  figures: Omit<Report, "siteAccess" | "notificationsBlocked" | "keyOwners" | "generatedAt">;
  alerts: Alerts;
  providers: readonly Provider[];
  history: Omit<History, "gaps">;
}

const usualPeriod = () => resolveRange({}, Date.now());

async function takeSnapshot(engine: Engine): Promise<Snapshot> {
  const { figures, alerts } = await engine.report();
  const { host, providers } = await engine.watching();
  const { tappedOrigins, relay } = host;
  const { unseen } = figures.setAside;
  const caps = standingCaps({ host, settings: figures.settings }, Date.now());
  return {
    figures: {
      ...figures,
      tappedOrigins,
      relay: relay ? { origin: relay.origin, connected: !relay.error, error: relay.error ?? null } : null,
      relayGuard: { caps, refusals: relay?.guard?.refusals ?? [] },
      problems: unseen > 0 ? [setAsideProblem(unseen)] : [],
    },
    alerts,
    providers,
    history: await engine.history(utcDayOf(usualPeriod().from)),
  };
}

const unreadable = (error: unknown): Snapshot => ({
  figures: {
    accounts: [],
    providers: [],
    presets: [],
    changes: [],
    settings: defaultSettings(),
    setAside: { count: 0, unseen: 0 },
    history: { source: "", revision: 0, callChanges: [], gaps: [], lastPause: null },
    tappedOrigins: [],
    relay: null,
    relayGuard: { caps: [], refusals: [] },
    problems: [problemOf(error)],
  },
  alerts: { due: [], notes: [], nextAt: Number.POSITIVE_INFINITY },
  providers: [],
  history: { days: [], balances: [] },
});

/** Makes the one report, and from it the saved copy, the badge and the notifications. */
export class Publisher {
  readonly #wakeup = new Wakeup("publish", () => this.#tidyAndPublish());
  #gathering: ReturnType<typeof setTimeout> | undefined;
  readonly #reports = new Queue();
  #savedText: string | undefined;
  #restUntil = 0;
  #hurriedAt = 0;
  #isCheckDue = false;

  constructor(
    private readonly queue: EngineQueue,
    private readonly notifications: Notifications,
    private readonly stops: PageStops,
    private readonly keyOwners: KeyOwner[],
    private readonly onPublished: (report: Report) => void,
  ) {}

  /** The wait begins after the report under way, so that reports cannot pile up. */
  soon = () => {
    this.#gathering ??= setTimeout(
      () => this.#reports.drained().then(() => this.#gathering && this.#tidyAndPublish()),
      Math.max(GATHER_MS, this.#restUntil - performance.now()),
    );
  };

  /** A refusal ends the rest. One whose cause is known is told at once, unless it is one of a flood. */
  hurry = (isCauseKnown: boolean) => {
    if (this.#restUntil > 0) this.#stopGathering();
    this.#restUntil = 0;
    if (!isCauseKnown || Math.abs(Date.now() - this.#hurriedAt) < SECOND_MS) return this.soon();
    this.#hurriedAt = Date.now();
    void this.publish();
  };

  /** As soon as the report under way is done. */
  checkBudgets = () => {
    if (this.#isCheckDue) return;
    this.#isCheckDue = true;
    void this.#reports.drained().then(() => {
      this.#isCheckDue = false;
      return this.publish();
    });
  };

  /** One at a time, so that an alert is noted as told before the next report could bring it again. */
  publish(): Promise<Report> {
    this.#stopGathering();
    return this.#reports.add(() => this.#publish());
  }

  #stopGathering(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
  }

  #tidyAndPublish(): Promise<Report> {
    // Whatever stops it stops the report too, which says why.
    this.queue.read((engine) => engine.apply({ type: "tidy" })).catch(() => {});
    return this.publish();
  }

  async #publish(): Promise<Report> {
    const { queue, notifications } = this;
    const access = browser.permissions.contains({ origins: browser.runtime.getManifest().host_permissions });
    const { figures, alerts, history } = await queue
      .read(async (engine) => this.#toStops(await this.#timed(() => takeSnapshot(engine))))
      .catch((error) => this.#toStops(unreadable(error)));
    // First, since each moment lets more calls through.
    await this.stops.enforce().catch((error) => figures.problems.push(problemOf(error)));
    await this.#announce(alerts);
    // Before the report, so that the dashboard finds in storage what it says.
    const [siteAccess, notificationsBlocked] = await Promise.all([
      access,
      notifications.areBlocked(),
      queue.saveIfDue(),
    ]);

    const failure = queue.failedWrite ?? queue.lostChange;
    if (failure && figures.problems.every(({ kind }) => kind === "set-aside")) {
      figures.problems.unshift(problemOf(failure));
    }
    const state = { ...figures, keyOwners: this.keyOwners, siteAccess, notificationsBlocked };
    const report = { ...state, generatedAt: toIso(Date.now()) };

    const needsRetry = report.problems.some(({ kind }) => kind === "storage");
    this.#wakeup.set(needsRetry ? Math.min(alerts.nextAt, Date.now() + STORAGE_RETRY_MS) : alerts.nextAt);
    await Promise.allSettled([this.#save(report, history, JSON.stringify(state)), showBadge(report)]);
    this.onPublished(report);
    return report;
  }

  #toStops(snapshot: Snapshot): Snapshot {
    const { providers, figures } = snapshot;
    this.stops.takeReport(providers, figures.accounts, figures.settings);
    return snapshot;
  }

  async #timed(work: () => Promise<Snapshot>): Promise<Snapshot> {
    const startedAt = performance.now();
    const snapshot = await work();
    const now = performance.now();
    this.#restUntil = now + Math.min(LONGEST_REST_MS, Math.max(SHORTEST_REST_MS, (now - startedAt) * REST_PER_WORK));
    return snapshot;
  }

  /** Only an alert that was shown counts as told. */
  async #announce({ due, notes }: Alerts): Promise<void> {
    const told = [...notes];
    for (const alert of due) if (await this.notifications.alert(alert)) told.push(...alert.notes);
    if (told.length > 0) await this.queue.read((engine) => engine.apply({ type: "told", notes: told })).catch(() => {});
  }

  async #save(report: Report, history: Snapshot["history"], text: string): Promise<void> {
    if (text === this.#savedText) return;
    this.#savedText = text;
    const totals = dailyTotalsOf(history, usualPeriod());
    await browser.storage.local.set({ [SAVED_REPORT_KEY]: report, [SAVED_TOTALS_KEY]: totals }).catch(() => {
      this.#savedText = undefined;
    });
  }
}
