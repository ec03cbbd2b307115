import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { version } from "../../../package.json";
import { messageOf, UserError } from "../../basics/errors";
import { creditsOf, groupBy } from "../../basics/lists";
import { localDayStart, toIso, utcDayOf, utcMonthStart } from "../../basics/time";
import { totalOf } from "../../engine/derive/totals";
import { Engine } from "../../engine/engine";
import { canHaveBalance } from "../../engine/records/key-kinds";
import { StorageError } from "../../engine/records/storage";
import type { Alerts } from "../../engine/report/alerts";
import type { Shipped } from "../../providers/added";
import type { RelayReport } from "../base/control";
import { type Identity, identityOf } from "../folder/data-folder";
import { Journal } from "../folder/journal";
import { LineFile } from "../folder/line-file";
import { SavedSettings } from "../folder/saved-settings";
import { UnderWay } from "../folder/under-way";
import { Caps, dayTotal, monthTotal } from "../guard/caps";
import { Tally } from "../guard/tally";
import { SqliteStorage } from "./sqlite-storage";

/**
 * The extension's engine, run on a data folder, which must be locked. It takes the calls from the journal just as a paired
 * extension does, so a relay that is killed has only to catch up.
 */
export class RelayFigures {
  readonly identity: Identity;
  readonly journal: Journal;
  readonly underWay: UnderWay;
  readonly settings: SavedSettings;
  readonly tally: Tally;
  readonly caps: Caps;
  /** By what each is about. */
  readonly problems = new Map<string, string>();
  readonly #file: string;
  readonly #storage: SqliteStorage;
  readonly #engine: Engine;
  #cursor = 0;
  #lastTask: Promise<unknown> = Promise.resolve();

  constructor(folder: string, shipped: Shipped) {
    this.identity = identityOf(folder);
    this.settings = new SavedSettings(folder, shipped);
    this.tally = new Tally(new LineFile(join(folder, "guard.jsonl")), Date.now);
    this.caps = new Caps(this.tally, () => this.settings.current, Date.now);
    this.journal = new Journal(join(folder, "journal"));
    this.underWay = new UnderWay(folder, this.journal);
    this.#file = join(folder, "figures.sqlite");
    try {
      this.#storage = new SqliteStorage(this.#file);
    } catch (error) {
      throw this.#unusable(error);
    }
    this.#engine = new Engine({ storage: this.#storage, shipped, version, now: Date.now, newId: randomUUID });
  }

  get isBehind(): boolean {
    return this.journal.hasAfter(this.#cursor);
  }

  /** Gives the caps what the figures know and they do not, as when they are newer than the journal. */
  seedCaps(): Promise<void> {
    return this.use(async (engine) => {
      await this.#catchUp(engine);
      const now = Date.now();
      const [today, month] = [localDayStart(now), utcMonthStart(now)];
      const { days } = await engine.history(utcDayOf(Math.min(today, month)));
      for (const [keyId, own] of groupBy(days, (day) => day.keyId))
        this.tally.raise(dayTotal(keyId, now), creditsOf(totalOf(own, [], today)));
      for (const [provider, own] of groupBy(days, (day) => day.provider)) {
        this.tally.raise(dayTotal(provider, now), creditsOf(totalOf(own, [], today)));
        this.tally.raise(monthTotal(provider, now), creditsOf(totalOf(own, [], month)));
      }
    });
  }

  /** Tasks run one at a time, and what they change is saved. */
  use<Result>(task: (engine: Engine) => Promise<Result>): Promise<Result> {
    const running = this.#lastTask
      .then(() => task(this.#engine))
      .catch((error) => Promise.reject(error instanceof StorageError ? this.#unusable(error) : error));
    this.#lastTask = running.catch(() => {}).then(() => this.#save());
    return running;
  }

  /** Of every call so far. What only a running relay knows is left for it to add. */
  report(): Promise<{ report: RelayReport; alerts: Alerts }> {
    return this.use(async (engine) => {
      await this.#catchUp(engine);
      const { figures, alerts } = await this.#reportOnPlans(engine);
      const problems = [...this.problems.values()].map((message) => ({ message }));
      return {
        report: {
          ...figures,
          generatedAt: toIso(Date.now()),
          running: false,
          caps: this.caps.list(),
          pacing: false,
          guarded: [],
          problems,
        },
        alerts,
      };
    });
  }

  /** No task runs after this. */
  close(): Promise<void> {
    const closing = this.#lastTask.then(() => this.#storage.close()).catch(() => {});
    this.#lastTask = new Promise(() => {});
    return closing;
  }

  async #catchUp(engine: Engine): Promise<void> {
    const journal = this.identity.journalId;
    // Under a flood there is always more, so this takes what there was when it began.
    const last = this.journal.lastNumber;
    await engine.apply({ type: "take-providers", providers: this.settings.added.providers });
    this.#cursor = (await engine.watching()).cursorOf(journal);
    while (this.#cursor < last && this.isBehind) {
      const page = await this.journal.read(this.#cursor);
      await engine.apply({ type: "journal-page", page: { ...page, journal } });
      await this.#save();
      this.#cursor = page.cursor;
    }
    // Each is replaced when its end comes through the journal. Until then it keeps a fall from passing for spend elsewhere.
    for (const call of [...this.underWay.calls.values()]) {
      if (!(await engine.call(call.id))) await engine.apply({ type: "call", call });
    }
    await engine.apply({ type: "tidy" });
  }

  /** A provider's plan holds for each of its accounts, new ones too. */
  async #reportOnPlans(engine: Engine): ReturnType<Engine["report"]> {
    const made = await engine.report();
    const changes = made.figures.accounts.filter(canHaveBalance).flatMap(({ id, provider, plan }) => {
      const wanted = this.settings.current.plans[provider];
      return wanted && wanted !== plan ? { account: id, plan: wanted } : [];
    });
    for (const change of changes) await engine.apply({ type: "set-plan", ...change });
    return changes.length > 0 ? engine.report() : made;
  }

  async #save(): Promise<void> {
    try {
      await this.#engine.save();
      this.problems.delete("figures");
    } catch (error) {
      this.problems.set("figures", `${this.#file} cannot be written (${messageOf(error)}). Free some disk space.`);
    }
  }

  #unusable = (error: unknown) =>
    new UserError(
      `${this.#file} cannot be used (${messageOf(error)}). If the disk is not full, move it away: the figures are then made again from the journal's 30 days.`,
    );
}
