import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { plural } from "../../utilities/words";
import { OptionError } from "../control/option-error";
import { newSecret } from "../control/secrets";
import { readFile, type TeamState, writeFile } from "../data-folder/data-folder";
import type { RelayFigures } from "../figures/relay-figures";
import {
  announce,
  type Client,
  connect,
  disconnect,
  EPOCH_KEY,
  faultOf,
  inTime,
  PREFIX,
  SETTINGS_KEY,
  ServerFault,
  WRITES_KEY,
} from "./connection";
import { type Link, oneAtATime } from "./link";
import { SharedAlerts } from "./shared-alerts";
import { SharedCalls } from "./shared-calls";
import { SharedCounts } from "./shared-counts";
import { SharedSettings } from "./shared-settings";

/** Raise it when machines of two releases would misread each other's keys. */
const FORMAT = 1;
const FORMAT_KEY = `${PREFIX}format`;
const SYNC_MS = 500;
/** After a server has been emptied, the machines that are up have this long to put their counts back. */
const RESTORING_MS = 2_000;
/** Less than this is the network's doing. Following it would date the same call differently from one moment to the next. */
const CLOCK_SLACK_MS = 100;
const FIRST_STREAM_ID = "0-0";

function stateFor(url: string, saved: TeamState | undefined): TeamState {
  const { host, pathname } = new URL(url);
  const server = createHash("sha256")
    .update(host + pathname)
    .digest("hex");
  if (saved?.server === server) return saved;
  const places = { sharedUpTo: 0, readUpTo: FIRST_STREAM_ID, machines: saved?.machines ?? {} };
  return { server, epoch: "", clockAheadMs: 0, settings: {}, unsharedSettings: {}, ...places };
}

function refuseOtherFormat(format: number): void {
  if (format > FORMAT) throw new ServerFault("is used by a newer release of quota-watch. Update this machine");
  if (format !== FORMAT) {
    throw new ServerFault("is used by an older release of quota-watch. Update the other machines, and empty it");
  }
}

/** This machine's part in a team: one connection, and the rounds in which all that is shared goes each way. */
export class Team implements Link {
  readonly machine: string;
  readonly state: TeamState;
  readonly counts: SharedCounts;
  readonly alerts: SharedAlerts;
  fault: string | undefined = "has not answered yet";
  /** It has yet to read the calls that the team had when it joined. */
  isCatchingUp = true;
  readonly #settings: SharedSettings;
  readonly #calls: SharedCalls;
  #client: Client | undefined;
  #savedState = "";
  #restoringUntil = 0;
  #unreadSettings = 0;
  #hasLeft = false;
  /** Since it connected, it has seen whether the server has lost anything. Calls are shared in order, so those come first. */
  #isChecked = false;

  constructor(
    readonly url: string,
    private readonly figures: RelayFigures,
    private readonly onNews: () => void,
  ) {
    this.machine = figures.identity.journalId;
    this.state = stateFor(url, readFile(figures.folder, "team.json"));
    figures.clockAheadMs = this.state.clockAheadMs;
    this.counts = new SharedCounts(this, figures.tally);
    this.alerts = new SharedAlerts(this, this.#push);
    this.#settings = new SharedSettings(this, figures.settings);
    this.#calls = new SharedCalls(this, figures.journal, (call) => figures.caps.holds.takePoll(call));
  }

  get problem(): string | undefined {
    return (
      this.fault &&
      `The team's server ${this.fault}. Until that is mended, calls under a cap are refused, and others are shared later.`
    );
  }

  get isRestoring(): boolean {
    return performance.now() < this.#restoringUntil;
  }

  async ask<Result>(question: (client: Client) => Promise<Result>): Promise<Result> {
    const client = this.#client;
    if (!client) throw new ServerFault(this.fault);
    try {
      return await inTime(question(client));
    } catch (error) {
      if (client === this.#client) this.#noteFault(error);
      throw error;
    }
  }

  async restored(): Promise<void> {
    await this.shareSettings();
    await sleep(Math.max(0, this.#restoringUntil - performance.now()));
  }

  async countWrite(): Promise<void> {
    const { epoch } = this.state;
    const writes = await this.ask((client) => client.incr(WRITES_KEY));
    if (this.state.epoch === epoch) this.state.writes = Math.max(this.state.writes ?? 0, Number(writes));
  }

  save(): void {
    const text = JSON.stringify(this.state);
    if (this.#hasLeft || text === this.#savedState) return;
    writeFile(this.figures.folder, "team.json", this.state);
    this.#savedState = text;
  }

  async #connect(): Promise<void> {
    try {
      this.#client = await connect(this.url, () => void this.shareSettings());
      const [, format] = await this.ask((client) =>
        client.multi().setNX(FORMAT_KEY, String(FORMAT)).get(FORMAT_KEY).exec<"typed">(),
      );
      refuseOtherFormat(Number(format));
      this.fault = undefined;
      this.counts.tellAllAgain();
    } catch (error) {
      this.#noteFault(error);
    }
  }

  /** A machine that has never reached this team cannot know its caps, so then the server must answer. */
  async start(mustAnswer: boolean): Promise<void> {
    const isNew = !this.state.epoch;
    this.figures.settings.on("change", this.#settings.noteChange);
    await this.#sync();
    if (this.fault && (isNew || mustAnswer)) throw new OptionError(`The team's server ${this.fault}.`);
    this.#noteProblems();
    this.#calls.forgetOldMachines();
    // Each by itself, so that reading a long stream lets no lease run out.
    for (const task of [() => this.shareSettings(), this.#push, this.#pull]) void this.#repeat(task);
  }

  /** Resolves once settings and counts have gone each way, or have failed to. */
  async shareSettings(): Promise<void> {
    await this.#sync();
    this.#noteProblems();
  }

  /** Resolves once the others' calls so far are in the journal, or cannot be had. */
  catchUp = async () => this.shareSettings().then(this.#pull);

  /** When a cap gets a new day, each machine that is up counts its spend toward that. Those that are gone cannot. */
  async countForOthers(): Promise<void> {
    await this.catchUp();
    const capped = this.figures.caps.countsFor();
    const spent = await this.figures.spentByMachine();
    const ofOthers = spent.filter(({ machine, total }) => machine !== this.machine && capped.includes(total));
    // If the server is away, calls under a cap are refused in any case.
    await this.counts.fillIn(ofOthers).catch(() => {});
    await this.shareSettings();
  }

  /** For a job that is ending, on a machine that may vanish with it. */
  async handIn(): Promise<void> {
    await this.shareSettings();
    await this.#push();
  }

  leave(): void {
    this.#hasLeft = true;
    this.figures.settings.off("change", this.#settings.noteChange);
    this.figures.clockAheadMs = 0;
    disconnect(this.#client);
    this.#client = undefined;
    for (const about of ["team", "team's records"]) this.figures.noteProblem(about);
  }

  readonly #sync = oneAtATime(async () => {
    if (this.#hasLeft) return;
    if (!this.#client) await this.#connect();
    if (this.#client) await this.#syncSettings().catch((error) => this.#client && this.#noteFault(error));
    if (this.#hasLeft) disconnect(this.#client);
  });

  async #repeat(task: () => Promise<void>): Promise<void> {
    while (!this.#hasLeft) {
      await task();
      await sleep(SYNC_MS);
    }
  }

  async #syncSettings(): Promise<void> {
    const askedAt = Date.now();
    const { writes: knownWrites = 0 } = this.state;
    const [, epoch, writes, [seconds, microseconds]] = await this.ask((client) =>
      client.multi().setNX(EPOCH_KEY, newSecret()).get(EPOCH_KEY).get(WRITES_KEY).time().exec<"typed">(),
    );
    if (epoch === this.state.epoch && Number(writes) < knownWrites) {
      // Without its mark and its outdated settings, every machine takes it for emptied, and puts back what it has.
      await this.ask((client) => client.del([EPOCH_KEY, SETTINGS_KEY]));
      return this.#syncSettings();
    }
    const aheadMs = Math.round(Number(seconds) * 1_000 + Number(microseconds) / 1_000 - (askedAt + Date.now()) / 2);
    if (Math.abs(aheadMs - this.state.clockAheadMs) > CLOCK_SLACK_MS + Date.now() - askedAt) {
      this.state.clockAheadMs = aheadMs;
    }
    this.figures.clockAheadMs = this.state.clockAheadMs;
    if (epoch !== this.state.epoch) await this.#putBack(String(epoch));
    this.state.writes = Math.max(this.state.writes ?? 0, Number(writes));
    this.#isChecked = true;

    const capsBefore = JSON.stringify(this.figures.settings.current.caps);
    this.#unreadSettings = (await this.#settings.sync()) ?? this.#unreadSettings;
    if (JSON.stringify(this.figures.settings.current.caps) !== capsBefore) await this.figures.seedCaps();
    await this.counts.sync(this.figures.caps.countsFor());
    this.#saveIfPossible();
  }

  /** For a server that is new to this machine, or has been emptied. */
  async #putBack(epoch: string): Promise<void> {
    if (this.state.epoch) this.#restoringUntil = performance.now() + RESTORING_MS;
    await this.#settings.offer();
    await this.ask((client) => client.setNX(FORMAT_KEY, String(FORMAT)).then(() => announce(client)));
    this.counts.tellAllAgain();
    this.alerts.forget();
    Object.assign(this.state, { epoch, writes: 0, sharedUpTo: 0, readUpTo: FIRST_STREAM_ID });
  }

  readonly #push = oneAtATime(async () => {
    if (this.#client && this.#isChecked) await this.#calls.push().catch(() => {});
    this.#saveIfPossible();
  });

  readonly #pull = oneAtATime(async () => {
    const lastNumber = this.figures.journal.lastNumber;
    const wasCatchingUp = this.isCatchingUp;
    try {
      const takeInAlerts = await this.alerts.read();
      while (await this.#calls.pull()) this.#saveIfPossible();
      takeInAlerts();
    } catch {
      // The next round goes on from there. Meanwhile this machine tells of what it knows itself.
    }
    this.isCatchingUp = false;
    this.#saveIfPossible();
    this.#noteProblems();
    if (wasCatchingUp || this.alerts.hasNews || this.figures.journal.lastNumber !== lastNumber) this.onNews();
  });

  #saveIfPossible(): void {
    try {
      this.save();
    } catch {
      // Calls are then shared or read a second time after a restart, and known again.
    }
  }

  #noteFault(error: unknown): void {
    disconnect(this.#client);
    this.#client = undefined;
    this.#isChecked = false;
    this.fault = faultOf(error).message;
  }

  #noteProblems(): void {
    if (this.#hasLeft) return;
    const unread = this.#unreadSettings + this.#calls.unread;
    const words = `${plural(unread, "record")} on the team's server cannot be read here. If other machines have a newer release, update this one.`;
    this.figures.noteProblem("team", this.problem);
    this.figures.noteProblem("team's records", unread > 0 ? words : undefined);
  }
}
