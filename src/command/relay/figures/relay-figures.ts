import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../../../package.json";
import { Engine } from "../../../core/engine/engine";
import type { Alerts } from "../../../core/engine/report/alerts";
import type { Shipped } from "../../../core/providers/added";
import { canHaveBalance } from "../../../core/records/key-kinds";
import { StorageError } from "../../../core/records/storage";
import { codeOf, messageOf, UserError } from "../../../core/utilities/errors";
import { Queue } from "../../../core/utilities/queue";
import { DAY_MS, toIso, utcDayOf, utcMonthStart } from "../../../core/utilities/time";
import type { JournalCall, RelayReport, RunTag } from "../control/control";
import { type Identity, identityOf, type TeamState } from "../data-folder/data-folder";
import { type Journal, journalIn } from "../data-folder/journal";
import { LineFile } from "../data-folder/line-file";
import { SavedSettings } from "../data-folder/saved-settings";
import { UnderWay } from "../data-folder/under-way";
import { Caps } from "../guard/caps";
import { Tally } from "../guard/tally";
import { compacted } from "./compact";
import { RunIndex } from "./run-index";
import { type Spend, spendByTotal } from "./spend-by-total";
import { SqliteStorage } from "./sqlite-storage";

const DAMAGE = /malformed|not a database/;
/** Tidying a long backlog all at once would take its length in memory, and hold calls up meanwhile. */
const TIDY_EVERY_CALLS = 25_000;

/** While one of these lasts, calls may be made that the figures lack. */
const HIDING_CALLS = ["journal", "team", "team's calls"] as const;
type ProblemTopic = (typeof HIDING_CALLS)[number] | "team's records" | "damage" | "figures" | "report" | "webhook";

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
  /** How far a team's clock is ahead of this one. A cap's day goes by that, so that it is the same day on all machines. */
  clockAheadMs = 0;
  teamState: Pick<TeamState, "missed"> | undefined;
  readonly #problems = new Map<ProblemTopic, string>();
  readonly #file: string;
  readonly #tallyFile: LineFile;
  readonly #runIndex: RunIndex;
  #opened: { storage: SqliteStorage; engine: Engine } | undefined;
  #untidiedCalls = 0;
  #restsUntil = 0;
  readonly #tasks = new Queue();
  #isClosed = false;

  static async open(folder: string, shipped: Shipped): Promise<RelayFigures> {
    const figures = new RelayFigures(folder, shipped);
    await figures.seedCaps();
    return figures;
  }

  private constructor(
    readonly folder: string,
    private readonly shipped: Shipped,
  ) {
    this.identity = identityOf(folder);
    this.settings = new SavedSettings(folder, shipped);
    this.#tallyFile = new LineFile(join(folder, "guard.jsonl"));
    this.tally = new Tally(this.#tallyFile, this.now);
    this.caps = new Caps(this.tally, () => this.settings.current, this.now);
    this.journal = journalIn(folder);
    this.#runIndex = new RunIndex(folder, this.journal);
    this.underWay = new UnderWay(folder, this.journal);
    this.#file = join(folder, "figures.sqlite");
  }

  now = () => Date.now() + this.clockAheadMs;

  /** Calls up to then may be missing from the journal. */
  missingUntil = (): number | undefined => {
    if (HIDING_CALLS.some((about) => this.#problems.has(about))) return Date.now();
    return this.teamState?.missed?.at(-1)?.to;
  };

  /** Said once on standard error, and in each report until it is over. */
  noteProblem(about: ProblemTopic, message?: string): void {
    if (message && message !== this.#problems.get(about)) console.error(message);
    if (message) this.#problems.set(about, message);
    else this.#problems.delete(about);
  }

  noteUnrecorded(cause: string): void {
    this.noteProblem("journal", `Calls still pass, but cannot be recorded in ${this.folder} (${cause}).`);
  }

  /** A call that cannot be written waits in memory for the next try. */
  record(...calls: JournalCall[]): void {
    this.#writeJournal(() => {
      try {
        this.journal.append(...calls);
      } finally {
        for (const { id } of calls) this.underWay.remove(id);
      }
    });
  }

  /**
   * For calls that come in bulk, which may be more than the journal holds. Nothing is saved until the next task, by when the
   * oldest of them have aged out and need no writing. What fails here fails for that task too, which says so.
   */
  async keepUp(): Promise<void> {
    if (this.#isClosed) return;
    const takeAll = async (engine: Engine) => {
      await this.#takePages(engine);
      await this.#runIndex.update();
    };
    await this.#tasks.add(() => this.#run(takeAll)).catch(() => {});
  }

  /** What has been spent by the figures, toward each total that a cap can stand on now. */
  spent(by: "machine" | "team"): Promise<Spend[]> {
    return this.use(async (engine) => {
      await this.#catchUp(engine);
      const now = this.now();
      const { days } = await engine.history(utcDayOf(Math.min(now - 2 * DAY_MS, utcMonthStart(now))));
      const counted = days.filter(({ source }) => by === "team" || source === this.identity.journalId);
      return spendByTotal(counted, (await engine.watching()).hintOf, this.caps.totals, now);
    });
  }

  /** Gives the caps what the figures know and they do not, as when a cap's day is that of another time zone. */
  async seedCaps(): Promise<void> {
    const seeds = await this.spent("machine");
    this.caps.holds.carryOver();
    for (const { total, credits } of seeds) {
      this.tally.raise(total, credits - this.caps.holds.listedOfJobs(total));
    }
  }

  /** Tasks run one at a time, and what they change is saved. */
  use<Result>(task: (engine: Engine) => Promise<Result>): Promise<Result> {
    if (this.#isClosed) return Promise.reject(new UserError("The relay has ended."));
    const running = this.#tasks.add(() => this.#run(task));
    void this.#tasks.add(() => this.#save());
    return running;
  }

  /** Of every call so far, and with the caps of that run too. What only a running relay knows is left for it to add. */
  report(run?: RunTag): Promise<{ report: RelayReport; alerts: Alerts }> {
    return this.use(async (engine) => {
      this.#writeAgain();
      await this.#catchUp(engine);
      const { figures, alerts } = await this.#reportOnPlans(engine);
      const { prices = {}, pace } = this.settings.current;
      const watched = this.settings.providers.filter(({ isOff }) => run && !isOff);
      const ofRun = watched.flatMap(({ id }) => this.caps.list(id, run).filter(({ isOfRun }) => isOfRun));
      const report = {
        ...figures,
        accounts: figures.accounts.map((account) => ({ ...account, usdPer1000: prices[account.provider] ?? null })),
        generatedAt: toIso(Date.now()),
        running: false,
        caps: [...this.caps.list(), ...ofRun],
        pacing: pace === true,
        guarded: [],
        problems: [...this.#problems.values()].map((message) => ({ message })),
        missed: this.teamState?.missed,
      };
      return { report, alerts };
    });
  }

  history = (firstDay: number) => this.use((engine) => engine.history(firstDay));

  /** Nothing is written after this. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#tallyFile.close();
    this.underWay.close();
    this.journal.close();
    await this.#tasks.drained();
    this.#closeStorage();
  }

  #writeJournal(write: () => void): void {
    try {
      write();
      const hadFailed = this.#problems.delete("journal");
      if (hadFailed) console.error("Calls are being recorded again.");
    } catch (error) {
      this.noteUnrecorded(codeOf(error));
    }
  }

  /** For what a full disk has kept in memory. */
  #writeAgain(): void {
    this.tally.writeAgain();
    this.#writeJournal(() => this.journal.flush());
  }

  #engine(): Engine {
    if (!this.#opened) {
      const storage = new SqliteStorage(this.#file);
      const { shipped, missingUntil } = this;
      const engine = new Engine({ storage, shipped, version, now: Date.now, newId: randomUUID, missingUntil });
      this.#opened = { storage, engine };
    }
    return this.#opened.engine;
  }

  #closeStorage(): void {
    try {
      this.#opened?.storage.close();
    } catch {
      // The journal has all that it may have lost.
    }
    this.#opened = undefined;
  }

  async #run<Result>(task: (engine: Engine) => Promise<Result>, isRebuilt = false): Promise<Result> {
    try {
      return await task(this.#engine());
    } catch (error) {
      if (!isRebuilt && DAMAGE.test(messageOf(error))) {
        this.#setDamagedFileAside();
        await this.#catchUp(this.#engine());
        return this.#run(task, true);
      }
      if (this.#opened && !(error instanceof StorageError)) throw error;
      throw new UserError(`${this.#file} cannot be used (${messageOf(error)}). Check that its disk is not full.`);
    }
  }

  #setDamagedFileAside(): void {
    const kept = `${this.#file}.damaged-${Date.now()}`;
    // Before it is closed, which would write to it.
    for (const ending of ["", "-wal"]) {
      if (existsSync(this.#file + ending)) renameSync(this.#file + ending, kept + ending);
    }
    this.#closeStorage();
    this.noteProblem(
      "damage",
      `The figures were damaged, and have been made again from the journal's 30 days. The damaged file is ${kept}.`,
    );
  }

  async #takePages(engine: Engine, afterEach?: () => Promise<void>): Promise<void> {
    const journal = this.identity.journalId;
    // Under a flood there is always more, so this takes what there was when it began.
    const last = this.journal.lastNumber;
    await engine.apply({ type: "take-providers", providers: this.settings.added.providers });
    let cursor = (await engine.watching()).cursorOf(journal);
    while (cursor < last && this.journal.hasAfter(cursor) && !this.#isClosed) {
      const page = await this.journal.read(cursor);
      await engine.apply({ type: "journal-page", page: { ...page, journal, calls: page.calls.map(compacted) } });
      this.#untidiedCalls += page.calls.length;
      if (this.#untidiedCalls >= TIDY_EVERY_CALLS && performance.now() >= this.#restsUntil) await this.#tidy(engine);
      await afterEach?.();
      cursor = page.cursor;
    }
  }

  async #catchUp(engine: Engine): Promise<void> {
    await this.#takePages(engine, () => this.#save());
    // Each is replaced when its end comes through the journal. Until then it keeps a fall from passing for spend elsewhere.
    for (const call of [...this.underWay.calls.values()]) {
      if (!(await engine.call(call.id))) await engine.apply({ type: "call", call });
    }
    await this.#tidy(engine);
    if (!this.#isClosed) await this.#runIndex.update();
  }

  /** Each tidying goes through the whole of a flood's quarter hour again, so within a backlog a rest of twice its time follows. */
  async #tidy(engine: Engine): Promise<void> {
    const startedAt = performance.now();
    await engine.apply({ type: "tidy" });
    this.#untidiedCalls = 0;
    this.#restsUntil = performance.now() + 2 * (performance.now() - startedAt);
  }

  /** A provider's plan holds for each of its accounts, new ones too. */
  async #reportOnPlans(engine: Engine): ReturnType<Engine["report"]> {
    const made = await engine.report();
    const { plans, planChoices } = this.settings.current;
    const changes = made.figures.accounts.filter(canHaveBalance).flatMap(({ id, provider, plan }) => {
      const wanted = plans[provider] ?? null;
      return wanted === plan ? [] : { account: id, plan: wanted, corrected: planChoices?.[provider]?.corrected };
    });
    for (const change of changes) await engine.apply({ type: "set-plan", ...change });
    return changes.length > 0 ? engine.report() : made;
  }

  async #save(): Promise<void> {
    try {
      await this.#opened?.engine.save();
      this.#problems.delete("figures");
    } catch (error) {
      if (DAMAGE.test(messageOf(error))) {
        this.#setDamagedFileAside();
      } else {
        this.#problems.set("figures", `${this.#file} cannot be written (${messageOf(error)}). Free some disk space.`);
      }
    }
  }
}
