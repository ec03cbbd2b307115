import { setTimeout as sleep } from "node:timers/promises";
import type { Alert } from "../../../core/engine/report/alerts";
import { isPassed } from "../../../core/figures/caps";
import type { AccountReport } from "../../../core/figures/figures";
import type { Note } from "../../../core/records/key";
import type { CapReport } from "../../../core/records/relay-guard";
import { messageOf } from "../../../core/utilities/errors";
import { HOUR_MS, toIso } from "../../../core/utilities/time";
import type { RelayFigures } from "../figures/relay-figures";
import { postOnAccount, postOnCap } from "./alert-posts";
import { RecentCallers } from "./recent-callers";
import type { SecretSettings } from "./secret-settings";
import { Poster } from "./webhook";

const GATHER_MS = 250;
/** However many calls come, the figures take no more than a tenth of the relay's time. */
const REST_PER_WORK = 9;
const LAST_POSTS_MS = 3_000;
const FIRST_TRIES_MS = 2_000;
/** So that what a full disk has kept in memory is written soon after there is room. */
const TROUBLE_RETRY_MS = 5_000;

const topicsOf = ({ notes }: Alert) => notes.map(({ accountId, topic }) => `${accountId} ${topic}`);

interface Post {
  body: { title: string; message: string };
  topics: string[];
  /** False if another machine of the team has told of it. */
  claim(): Promise<boolean> | undefined;
  noteTold(): Promise<void> | void;
}

/** Keeps the figures up to date between calls, and posts the alerts that fall due. No call waits for it. */
export class Alerter {
  readonly callers = new RecentCallers();
  readonly #poster = new Poster();
  readonly #untried = new Set<Promise<void>>();
  /** An alert is noted as told only once its post has ended, so that a kill cannot lose it. */
  readonly #posting = new Map<string, Promise<void>>();
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Number.POSITIVE_INFINITY;
  #restUntil = 0;
  #hasStopped = false;

  constructor(
    private readonly figures: RelayFigures,
    private readonly secrets: SecretSettings,
    private readonly onAccounts: (accounts: AccountReport[]) => void,
  ) {}

  soon = () => this.#wakeIn(Math.max(GATHER_MS, this.#restUntil - performance.now()));

  /** For each cap, size and period: once as it nears, once as it refuses, and once if it is passed after that. */
  tellOfCap(kind: "cap" | "cap-near", cap: CapReport, words: () => string, job: string): void {
    const { tally, settings } = this.figures;
    const stage = kind === "cap-near" ? "near " : isPassed(cap) ? "passed " : "";
    const topic = `told ${stage}${cap.per} ${cap.credits} ${cap.id}`;
    if (tally.note(topic) || this.#posting.has(topic)) return;
    const name = settings.providers.find(({ id }) => id === cap.provider)?.name ?? cap.provider;
    console.log(`${toIso(Date.now())} ${name} (${job}): ${words()}`);
    const body = postOnCap(kind, name, words(), cap, job);
    const claim = () => this.secrets.team?.alerts.claimOnce(topic);
    this.#post({ body, topics: [topic], claim, noteTold: () => tally.setNote(topic, 1) });
  }

  /** For a job that is ending, since whatever started it may end this relay with it. */
  async firstTries(): Promise<void> {
    if (!this.secrets.webhook) return;
    const tried = this.#update().then(() => Promise.all(this.#untried));
    await Promise.race([tried, sleep(FIRST_TRIES_MS)]);
  }

  /** Gives the last alerts a moment to go out. One that does not is still due at the next start. */
  async finish(): Promise<void> {
    await this.#update();
    await Promise.race([Promise.all(this.#posting.values()), sleep(LAST_POSTS_MS)]);
  }

  stop(): void {
    this.#hasStopped = true;
    clearTimeout(this.#timer);
  }

  #wakeIn(waitMs: number): void {
    if (this.#hasStopped || performance.now() + waitMs >= this.#dueAt) return;
    this.#dueAt = performance.now() + waitMs;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#update(), waitMs);
  }

  async #update(): Promise<void> {
    const startedAt = performance.now();
    const weighedUpTo = this.figures.journal.lastNumber;
    let waitMs = TROUBLE_RETRY_MS;
    try {
      waitMs = await this.#postDue();
      this.figures.noteProblem("report");
    } catch (error) {
      if (!this.#hasStopped) {
        this.figures.noteProblem("report", `The figures cannot be brought up to date: ${messageOf(error)}`);
      }
    }
    this.#restUntil = performance.now() + (performance.now() - startedAt) * REST_PER_WORK;
    this.#dueAt = Number.POSITIVE_INFINITY;
    if (this.figures.journal.hasAfter(weighedUpTo)) this.soon();
    else this.#wakeIn(Math.min(HOUR_MS, Math.max(GATHER_MS, waitMs)));
  }

  /** Gives how long until time alone may bring another. */
  async #postDue(): Promise<number> {
    const waiting = new Set(this.#posting.keys());
    const { team, webhook } = this.secrets;
    let { report, alerts } = await this.figures.report();
    const toldByOthers = (webhook && (await team?.alerts.takeNews(report.accounts, alerts.due))) || [];
    if (toldByOthers.length > 0) {
      await this.#noteTold(toldByOthers);
      ({ report, alerts } = await this.figures.report());
    }
    this.onAccounts(report.accounts);
    await this.#noteTold(alerts.notes);
    if (webhook) team?.alerts.share(alerts.notes);
    for (const alert of webhook ? alerts.due : []) {
      const account = report.accounts.find(({ id }) => id === alert.accountId);
      const topics = topicsOf(alert);
      if (!account || topics.some((topic) => waiting.has(topic) || this.#posting.has(topic))) continue;
      const claim = () => team?.alerts.claim(alert.notes);
      const body = postOnAccount(alert, account, this.callers.of(account, alert.incidentId));
      this.#post({ body, topics, claim, noteTold: () => this.#noteTold(alert.notes) });
    }
    return report.problems.length > 0 ? TROUBLE_RETRY_MS : alerts.nextAt - Date.now();
  }

  #post(asked: Post): void {
    let onTried = () => {};
    const tried = new Promise<void>((resolve) => {
      onTried = resolve;
    });
    this.#untried.add(tried);
    void tried.then(() => this.#untried.delete(tried));
    const posting = this.#send(asked, onTried)
      .catch(() => {})
      .then(() => {
        onTried();
        for (const topic of asked.topics) this.#posting.delete(topic);
        this.soon();
      });
    for (const topic of asked.topics) this.#posting.set(topic, posting);
  }

  async #send({ body, claim, noteTold }: Post, onTried: () => void): Promise<void> {
    const { webhook } = this.secrets;
    if (webhook && (await claim()) !== false) {
      const failure = await this.#poster.post(webhook, body, onTried);
      const problem = failure && `The webhook did not take an alert (${failure}): ${body.title}: ${body.message}`;
      this.figures.noteProblem("webhook", problem);
    }
    await noteTold();
  }

  #noteTold = (notes: Note[]) => this.figures.use((engine) => engine.apply({ type: "told", notes }));
}
