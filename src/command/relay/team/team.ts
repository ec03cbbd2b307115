import { setTimeout as sleep } from "node:timers/promises";
import { oneAtATime } from "../../../core/utilities/queue";
import { HOUR_MS, MINUTE_MS } from "../../../core/utilities/time";
import { plural } from "../../../core/words/units";
import { OptionError } from "../control/option-error";
import { newSecret } from "../control/secrets";
import { type TeamState, writeFile } from "../data-folder/data-folder";
import type { RelayFigures } from "../figures/relay-figures";
import { isLiveCount } from "../guard/entry";
import { addressOf } from "./address";
import { type Client, Connection, PATIENCE_MS, PREFIX } from "./connection";
import type { Dated } from "./dated";
import { faultOf, ServerFault } from "./faults";
import { formatOf, markFormat, takeOverFrom03, unsharedSettingsOf03 } from "./format";
import { History, type Wishes } from "./history";
import { gathering, type Link, type News } from "./link";
import { meet, RESTORING_MS } from "./meeting";
import { SharedAlerts } from "./shared-alerts";
import { SharedCounts } from "./shared-counts";
import { SharedNotes } from "./shared-notes";
import { SharedSettings } from "./shared-settings";
import { openState } from "./team-state";

const SOON_MS = 500;
/** Less than this is the network's doing. Following it would date the same call differently from one moment to the next. */
const CLOCK_SLACK_MS = 100;
const LONGEST_DAY_MS = 25 * HOUR_MS;
const NO_TEAM =
  "has no team, so its caps are not known. If it is new or has been emptied, give the team its settings with quota-watch set --team URL";

export interface Joining extends Wishes {
  /** `founds` may begin a team on a blank server, as may a folder that has settings to give. `looks` never does. */
  role: "founds" | "joins" | "looks";
  /** Otherwise a team that this folder has been in may be away. */
  mustAnswer: boolean;
}

/**
 * This relay's part in a team. It speaks when it has something to tell or is told of something, and otherwise glances at the
 * server once a minute.
 */
export class Team implements Link {
  readonly state: TeamState;
  readonly counts: SharedCounts;
  readonly alerts: SharedAlerts;
  readonly history: History;
  mark = "";
  fault: string | undefined = "has not answered yet";
  readonly #connection: Connection;
  /** Channels are common to all of a server's databases. */
  readonly #channel: string;
  readonly #settings: SharedSettings;
  readonly #notes: SharedNotes;
  #savedState = "";
  #retryMs = SOON_MS;
  #timer: NodeJS.Timeout | undefined;
  #hasLeft = false;
  /** Other relays have spent since this one last read its caps' counts. */
  #areCountsStale = false;

  /** A machine that has never reached this team cannot know its caps, so then the server must answer. */
  static async join(url: string, figures: RelayFigures, joining: Joining): Promise<Team> {
    const refuse = (fault: string) => new OptionError(`The team's server ${fault}.`);
    const relay = newSecret(9);
    const kept = await openState(url, figures, relay).catch((error) => {
      throw error instanceof ServerFault ? refuse(error.message) : error;
    });
    const team = new Team(url, relay, figures, joining, kept);
    const isNew = !team.state.epoch;
    await team.sync();
    if (team.fault && (isNew || joining.mustAnswer)) {
      team.leave();
      throw refuse(team.fault);
    }
    if (kept.isFirstTime) await team.#bringOwnSpend();
    return team;
  }

  private constructor(
    readonly url: string,
    readonly relay: string,
    private readonly figures: RelayFigures,
    private readonly joining: Joining,
    private readonly kept: Awaited<ReturnType<typeof openState>>,
  ) {
    const { tally, settings } = figures;
    this.state = kept.state;
    this.#connection = new Connection(url, PATIENCE_MS, (fault) => this.#noteFault(fault));
    this.#channel = `${PREFIX}news:${addressOf(url).database}`;
    this.#settings = new SharedSettings(this, settings, figures.caps.totals);
    this.#settings.take(unsharedSettingsOf03(this.state));
    this.state.unsharedSettings = undefined;
    this.#notes = new SharedNotes(this, tally);
    this.counts = new SharedCounts(this, tally, kept.ledger, this.#notes);
    this.alerts = new SharedAlerts(this);
    this.history = new History(this, url, figures, joining);
    figures.clockAheadMs = this.state.clockAheadMs;
    figures.teamState = this.state;
    tally.others = this.counts;
    settings.on("change", this.#settings.noteChange);
  }

  get problem(): string | undefined {
    return (
      this.fault &&
      `The team's server ${this.fault}. Until that is mended, calls under a cap are refused, and others are shared later.`
    );
  }

  ask = <Result>(question: (client: Client) => Promise<Result>) => this.#connection.ask(question);

  /**
   * Gives how many relays heard it, with this one. Never within a script or a transaction, where Redis 7.0 puts this client's
   * own copy of the message into the middle of its reply.
   */
  announce = (news: News) =>
    this.ask((client) => client.publish(this.#channel, `${news} ${this.relay}`)).catch(() => 0);

  readonly sync = oneAtATime(async () => {
    if (this.#hasLeft) return;
    try {
      const isNewConnection = !this.#connection.isOpen;
      if (isNewConnection) await this.#connect();
      await this.#swapAll(isNewConnection);
      if (isNewConnection) await this.#takePolls();
      this.fault = undefined;
      this.#retryMs = SOON_MS;
      if (isNewConnection) this.history.resume();
      this.#wakeIn(MINUTE_MS, this.#glance);
    } catch (error) {
      // The connection has told of its own fault.
      if (this.#connection.isOpen) this.#noteFault(faultOf(error));
    }
    if (this.#hasLeft) return this.#connection.close();
    this.saveIfPossible();
    this.#noteProblems();
  });

  readonly syncSoon = gathering(SOON_MS, () => this.fault || this.sync());

  /** For one who keeps showing the caps. It costs nothing while nobody spends. */
  async refreshCounts(): Promise<void> {
    if (this.#areCountsStale && !this.fault) await this.sync();
  }

  /** Resolves once the others' calls so far are in the journal, or cannot be had. */
  async catchUp(): Promise<void> {
    await this.sync();
    await this.history.fetch();
    await this.refreshCounts();
    this.#noteProblems();
  }

  /** When a cap gets a new day, the calls so far were counted toward other days. The team's history says what they cost. */
  async countNewDays(): Promise<void> {
    await this.sync();
    await this.history.fetch(this.figures.now() - LONGEST_DAY_MS);
    const spent = await this.figures.spent("team");
    // After the history was read, so that the counts have every call in it that they will get.
    await this.sync();
    const capped = this.figures.caps.countsFor();
    for (const { total, credits } of this.fault ? [] : spent) {
      if (capped.includes(total)) this.counts.raise(total, credits);
    }
    await this.sync();
  }

  /** For a job that is ending, on a machine that may vanish with it. Gives whether the team has all of its calls. */
  async handIn(): Promise<boolean> {
    await this.sync();
    return this.history.share();
  }

  leave(): void {
    if (this.#hasLeft) return;
    this.#hasLeft = true;
    clearTimeout(this.#timer);
    this.figures.settings.off("change", this.#settings.noteChange);
    this.figures.clockAheadMs = 0;
    this.figures.teamState = undefined;
    this.figures.caps.totals.teamZone = undefined;
    this.figures.tally.others = undefined;
    this.history.close();
    this.#connection.close();
    this.kept.file.close();
    for (const about of ["team", "team's records"] as const) this.figures.noteProblem(about);
  }

  save(): void {
    const text = JSON.stringify(this.state);
    // A folder is in a team only once it has reached it.
    if (this.#hasLeft || !this.state.epoch || text === this.#savedState) return;
    this.kept.ledger.save();
    writeFile(this.figures.folder, "team.json", this.state);
    this.#savedState = text;
  }

  /** What the folder spent before it joined, toward the team's days, which are known only now. */
  async #bringOwnSpend(): Promise<void> {
    const { tally, identity } = this.figures;
    await this.figures.seedCaps();
    const names = tally.countNames().filter((name) => !isLiveCount(name));
    for (const name of names) this.kept.ledger.bring(name, tally.ownCountOf(name), identity.journalId);
    this.counts.putBack();
    if (names.length > 0) await this.sync();
  }

  async #connect(): Promise<void> {
    await this.#connection.open();
    await this.ask((client) => client.subscribe(this.#channel, (message) => this.#hear(message)));
  }

  #hear(message: string): void {
    const [news, relay] = message.split(" ");
    if (relay === this.relay) return;
    if (news === "settings") void this.sync();
    if (news === "alerts") this.alerts.noteNews();
    if (news === "polls") this.#takePolls().catch(() => {});
    if (news !== "calls") return;
    this.#areCountsStale = true;
    // What was held may have been let go, and a call must not be refused for it.
    if (this.counts.areOthersHolding) this.syncSoon();
    this.history.noteNews();
  }

  readonly #takePolls = oneAtATime(async () => {
    if (!this.mark || !(await this.history.calls.takePolls())) return;
    this.saveIfPossible();
    await this.counts.swap([]);
    await this.announce("calls");
  });

  /** A server that this relay was not connected to may have lost anything meanwhile. */
  async #swapAll(mayHaveLost: boolean): Promise<void> {
    const format = mayHaveLost ? await formatOf(this) : undefined;
    const of03 = format === "of 0.3" ? await takeOverFrom03(this, this.kept.ledger) : undefined;
    if (of03) this.#settings.take(of03.settings);
    if (of03) this.#notes.adopt("", of03.notes);
    if (mayHaveLost) this.#putBack();

    const { role } = this.joining;
    const hasTeamToGive = Boolean(this.state.epoch) || this.#settings.hasBroughtAny;
    const mayFound = of03 !== undefined || role === "founds" || (role === "joins" && hasTeamToGive);
    // A team is founded only with all that this relay knows, so that no job finds it without its caps.
    const hasMet = (await this.#meet(mayHaveLost && mayFound)) || (mayHaveLost && (await this.#meetOnceRestored()));
    if (!hasMet && mayHaveLost) throw new ServerFault(NO_TEAM);
    if (!hasMet || (hasMet === "has lost" && !mayHaveLost)) return this.#swapAll(true);
    if (mayHaveLost && format !== "current") await markFormat(this);

    this.#areCountsStale = false;
    if (!(await this.counts.swap(this.figures.caps.countsFor()))) await this.#swapAll(false);
  }

  #putBack(): void {
    this.#settings.putBack();
    this.#notes.putBack();
    this.counts.putBack();
    this.alerts.noteNews();
  }

  /** An idle relay does not notice at once that its server was emptied, so it is told, and given time to put the team back. */
  async #meetOnceRestored() {
    const deadline = performance.now() + RESTORING_MS;
    if ((await this.announce("settings")) <= 1) return false;
    while (performance.now() < deadline) {
      await sleep(RESTORING_MS / 20);
      const hasMet = await this.#meet(false);
      if (hasMet) return hasMet;
    }
    return false;
  }

  /** False if the server has no team. */
  async #meet(mayFound: boolean): Promise<false | "is whole" | "has lost"> {
    const { state } = this;
    const askedAt = Date.now();
    const greeting = {
      epoch: state.epoch,
      writes: state.writes ?? 0,
      newEpoch: mayFound ? newSecret(9) : undefined,
      mark: this.mark,
      notesMark: this.#notes.mark,
      settings: this.#settings.takeUnshared(),
      notes: this.#notes.takeUnshared(),
    };
    const met = await this.ask((client) => meet(client, greeting));
    if (!met) {
      this.#putBack();
      return false;
    }
    const hasLost = met.epoch !== state.epoch || met.hasGoneBack;
    if (hasLost) {
      this.counts.putBack();
      this.history.putBack();
    }
    Object.assign(state, { epoch: met.epoch, writes: met.writes, pollsUpTo: state.pollsUpTo || `${met.now}-0` });
    this.#followClock(met.now, askedAt);
    this.#notes.adopt(met.notesMark, met.notes);
    if (met.settings) this.#adoptSettings(met.settings);
    this.mark = met.mark;
    if (met.isNews) await this.announce("settings");
    return hasLost ? "has lost" : "is whole";
  }

  #adoptSettings(fields: Dated): void {
    if (this.#hasLeft) return;
    this.#settings.adopt(fields);
    // A call that is being confirmed now goes by caps whose counts it has not asked for.
    this.counts.watch(this.figures.caps.countsFor());
  }

  #followClock(serverNow: number, askedAt: number): void {
    const { state } = this;
    const aheadMs = Math.round(serverNow - (askedAt + Date.now()) / 2);
    if (Math.abs(aheadMs - state.clockAheadMs) > CLOCK_SLACK_MS + Date.now() - askedAt) state.clockAheadMs = aheadMs;
    this.figures.clockAheadMs = state.clockAheadMs;
  }

  readonly #glance = async () => {
    this.#wakeIn(MINUTE_MS, this.#glance);
    const isSame = await this.counts.glance(this.figures.caps.countsFor()).catch(() => true);
    if (!isSame) await this.sync();
  };

  #wakeIn(waitMs: number, task: () => unknown): void {
    clearTimeout(this.#timer);
    if (!this.#hasLeft) this.#timer = setTimeout(task, waitMs).unref();
  }

  saveIfPossible(): void {
    try {
      this.save();
    } catch {
      // Calls are then shared or read a second time after a restart, and known again.
    }
  }

  /** A server that answers may bill for it, so it is asked less and less often. */
  #noteFault({ message, hasAnswered }: ServerFault): void {
    this.#connection.close();
    // A connection that has only been dropped is made again at once.
    this.#wakeIn(this.fault ? this.#retryMs : 0, this.sync);
    this.#retryMs = hasAnswered ? Math.min(2 * this.#retryMs, MINUTE_MS) : SOON_MS;
    this.fault = message;
  }

  #noteProblems(): void {
    if (this.#hasLeft || !this.state.epoch) return;
    const unread = this.#settings.unread + this.history.calls.unread;
    const words = `${plural(unread, "record")} on the team's server cannot be read here. If other machines have a newer release, update this one.`;
    this.figures.noteProblem("team", this.problem);
    this.figures.noteProblem("team's records", unread > 0 ? words : undefined);
  }
}
