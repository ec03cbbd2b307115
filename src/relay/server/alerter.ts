import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../basics/errors";
import { HOUR_MS, toIso } from "../../basics/time";
import type { Note } from "../../engine/records/key";
import type { Alert } from "../../engine/report/alerts";
import type { AccountReport } from "../../engine/report/report";
import type { Provider } from "../../providers/provider";
import type { CapReport } from "../base/control";
import type { RelayFigures } from "../figures/relay-figures";
import { post, postOf, textOf } from "./webhook";

const GATHER_MS = 250;
/** However many calls come, the figures take no more than a tenth of the relay's time. */
const REST_PER_WORK = 9;
const LAST_POSTS_MS = 3_000;

const topicsOf = ({ notes }: Alert) => notes.map(({ accountId, topic }) => `${accountId} ${topic}`);

/** Keeps the figures up to date between calls, and posts the alerts that fall due. No call waits for it. */
export class Alerter {
  /** An alert is noted as told only once its post has ended, so that a kill cannot lose it. */
  readonly #posting = new Map<string, Promise<void>>();
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Number.POSITIVE_INFINITY;
  #restUntil = 0;

  constructor(
    private readonly figures: RelayFigures,
    private readonly webhook: string | undefined,
    private readonly noteProblem: (about: string, message?: string) => void,
    private readonly onAccounts: (accounts: AccountReport[]) => void,
  ) {}

  soon = () => this.#wakeIn(Math.max(GATHER_MS, this.#restUntil - performance.now()));

  /** Once for each cap, size and period. */
  tellOfCap({ id: provider, name }: Provider, cap: CapReport, message: string): void {
    const topic = `told ${cap.per} ${cap.credits} ${cap.id}`;
    const { tally } = this.figures;
    if (tally.note(topic) || this.#posting.has(topic)) return;
    console.log(`${toIso(Date.now())} ${name}: ${message}`);
    const body = {
      ...textOf(name, message),
      kind: "cap",
      provider,
      account: cap.keyIds ? "one account" : "all accounts",
      cap,
    };
    this.#post(body, [topic], async () => tally.setNote(topic, 1));
  }

  /** Gives the last alerts a moment to go out. One that does not is still due at the next start. */
  async finish(): Promise<void> {
    await this.#update();
    await Promise.race([Promise.all(this.#posting.values()), sleep(LAST_POSTS_MS)]);
  }

  #wakeIn(waitMs: number): void {
    if (performance.now() + waitMs >= this.#dueAt) return;
    this.#dueAt = performance.now() + waitMs;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#update(), waitMs);
  }

  async #update(): Promise<void> {
    const startedAt = performance.now();
    let nextAt = Number.POSITIVE_INFINITY;
    const waiting = new Set(this.#posting.keys());
    try {
      const { report, alerts } = await this.figures.report();
      nextAt = alerts.nextAt;
      this.onAccounts(report.accounts);
      await this.#noteTold(alerts.notes);
      for (const alert of alerts.due) {
        const account = report.accounts.find(({ id }) => id === alert.accountId);
        const isPosting = topicsOf(alert).some((topic) => waiting.has(topic) || this.#posting.has(topic));
        if (this.webhook && account && !isPosting)
          this.#post(postOf(alert, account), topicsOf(alert), () => this.#noteTold(alert.notes));
      }
      this.noteProblem("report");
    } catch (error) {
      this.noteProblem("report", `The figures cannot be brought up to date: ${messageOf(error)}`);
    }
    this.#restUntil = performance.now() + (performance.now() - startedAt) * REST_PER_WORK;
    this.#dueAt = Number.POSITIVE_INFINITY;
    if (this.figures.isBehind) this.soon();
    else this.#wakeIn(Math.min(HOUR_MS, Math.max(GATHER_MS, nextAt - Date.now())));
  }

  #post(body: { title: string; message: string }, topics: string[], noteTold: () => Promise<void>): void {
    const posting = (this.webhook ? post(this.webhook, body) : Promise.resolve(undefined)).then(async (failure) => {
      this.noteProblem(
        "webhook",
        failure && `The webhook did not take an alert (${failure}): ${body.title}: ${body.message}`,
      );
      await noteTold().catch(() => {});
      for (const topic of topics) this.#posting.delete(topic);
      this.soon();
    });
    for (const topic of topics) this.#posting.set(topic, posting);
  }

  #noteTold = (notes: Note[]) => this.figures.use((engine) => engine.apply({ type: "told", notes }));
}
