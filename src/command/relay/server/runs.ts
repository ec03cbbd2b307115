import type { IncomingMessage } from "node:http";
import type { AccountReport } from "../../../core/figures/figures";
import { getOrMake, roundCredits, sum } from "../../../core/utilities/lists";
import { Queue } from "../../../core/utilities/queue";
import { type Guarded, type RunEnd, type RunSetup, type RunTag, withOuterRuns } from "../control/control";
import { proxyUrlsIn, runFolders } from "../data-folder/run-folders";
import { logRun, pruneRunLog } from "../data-folder/run-log";
import { type Answer, noteAnswer, noteCause } from "../guard/guarded";
import { runNamedBy } from "./named-runs";
import { foundInEnvironments, isOwnProcess } from "./processes";
import type { Route } from "./routes";
import { RunPort, type Serve } from "./run-port";

/** A job may leave a process behind that no list shows, as a server that renames itself does. */
const ENDED_RUNS_KEPT = 20;

interface Run {
  port: RunPort;
  portNumber: Promise<number>;
  /** The accounts as they were when it began. */
  before: Promise<AccountReport[] | undefined>;
  /** It has asked for its summary. One that ends without doing so was killed. */
  hasEnded?: boolean;
}

function growthOfSpendElsewhere(before: AccountReport[], after: AccountReport[]): RunEnd["unexplained"] {
  const growths = after.map(({ id, keys, spent }) => {
    // Accounts may have been joined since.
    const parts = before.filter((earlier) => keys.some((key) => earlier.keys.some(({ id }) => id === key.id)));
    return [id, roundCredits(spent.elsewhere - sum(parts, (part) => part.spent.elsewhere))] as const;
  });
  return Object.fromEntries(growths.filter(([, credits]) => credits > 0));
}

const isOver = ({ port }: Run) => !isOwnProcess(port.setup.pid) && !port.hasConnections;
const idOf = ({ port }: Run) => port.setup.tag.id;

/** The runs under way, and the ended ones whose processes may still be calling. */
export class Runs {
  readonly #runs = new Map<string, Run>();
  /** By run, also for an outer one that has no port here. */
  readonly #guarded = new Map<string, Guarded[]>();
  /** The runs of which the log does not have the latest. */
  readonly #unlogged = new Set<string>();
  /** By id: the proxies of the runs with stand-ins that began under an earlier relay. */
  readonly #earlier: Promise<Map<string, string>>;
  readonly #tidying = new Queue();

  constructor(
    private readonly dataFolder: string,
    readonly serve: Serve,
    private readonly accountsNow: () => Promise<AccountReport[]>,
  ) {
    this.#earlier = proxyUrlsIn(dataFolder);
  }

  /** For a request to the relay's own port: the port of the run whose stand-in it carries, or else that run's proxy. */
  async namedBy(request: IncomingMessage, route: Route): Promise<RunPort | string | undefined> {
    const earlier = await this.#earlier;
    const withStandIns = [...this.#runs.values()].filter(({ port }) => port.setup.standIns?.length);
    const id = await runNamedBy(request, route, [...withStandIns.map(idOf), ...earlier.keys()]);
    return id && (this.#runs.get(id)?.port ?? earlier.get(id));
  }

  /** Gives the run's port. */
  start(setup: RunSetup): Promise<number> {
    const known = this.#runs.get(setup.tag.id);
    if (known) return known.portNumber;
    const port = new RunPort(setup, this.serve);
    const portNumber = port.listen();
    this.#runs.set(setup.tag.id, { port, portNumber, before: this.accountsNow().catch(() => undefined) });
    // What cannot be tidied now is tried again with the next run.
    void this.#tidying.add(() => this.#tidy());
    return portNumber;
  }

  tagOf = (id: string) => this.#runs.get(id)?.port.setup.tag;

  async end(id: string, alsoPort: number | undefined, accounts: AccountReport[]) {
    const run = this.#runs.get(id);
    if (run) run.hasEnded = true;
    if (alsoPort) await run?.port.listen(alsoPort).catch(() => {});
    this.logAll();
    await this.#tidying.drained();
    return {
      guarded: this.#guarded.get(id) ?? [],
      refusedFor: [...(run?.port.refusedFor ?? [])],
      unreached: [...(run?.port.unreached ?? [])],
      unexplained: growthOfSpendElsewhere((await run?.before) ?? accounts, accounts),
    };
  }

  noteAnswer(tag: RunTag | undefined, answer: Answer): void {
    for (const { id } of withOuterRuns(tag)) {
      const guarded = getOrMake(this.#guarded, id, () => []);
      const hadRefusal = guarded.some(({ refused }) => refused.cap > 0);
      const own = noteAnswer(guarded, answer);
      if (answer.refused) noteCause(own, answer.refused);
      this.#unlogged.add(id);
      // At once, so that `--fail-on-cap` holds even if this relay is killed.
      if (answer.refused && !hadRefusal) this.#log(id);
    }
  }

  /** A job is told the watched hosts as it starts. */
  isMissedByJob(origin: string): boolean {
    const running = [...this.#runs.values()].filter((run) => !run.hasEnded && !isOver(run));
    return running.some(({ port }) => !port.setup.origins.includes(origin));
  }

  logAll(): void {
    for (const id of this.#unlogged) this.#log(id);
  }

  /** Whether any run, or any process that one left behind, may still use its port. */
  async areInUse(): Promise<boolean> {
    const runs = [...this.#runs.values()];
    return !runs.every(isOver) || (await foundInEnvironments(runs.map(idOf))).size > 0;
  }

  close(): void {
    for (const { port } of this.#runs.values()) port.close();
  }

  #log(id: string): void {
    const guarded = this.#guarded.get(id);
    const isDone = !guarded || logRun(this.dataFolder, { id, ofRelay: { pid: process.pid, guarded } });
    if (isDone) this.#unlogged.delete(id);
  }

  async #tidy(): Promise<void> {
    pruneRunLog(this.dataFolder);
    const over = [...this.#runs.values()].filter(isOver);
    const latestFirst = over.filter(({ hasEnded }) => hasEnded).toSorted((a, b) => b.port.usedAt - a.port.usedAt);
    const unused = [...latestFirst.slice(ENDED_RUNS_KEPT), ...over.filter(({ hasEnded }) => !hasEnded)];
    const folders = await runFolders(this.dataFolder);
    const ofEarlierRelays = folders.filter(({ id, pid }) => !this.#runs.has(id) && !isOwnProcess(pid));
    const ids = [...unused.map(idOf), ...ofEarlierRelays.map(({ id }) => id)];
    const inUse = await foundInEnvironments(ids);
    for (const id of ids.filter((each) => !inUse.has(each))) {
      if (this.#unlogged.has(id)) this.#log(id);
      this.#runs.get(id)?.port.close();
      this.#runs.delete(id);
      this.#guarded.delete(id);
      (await this.#earlier).delete(id);
      await folders.find((folder) => folder.id === id)?.remove();
    }
  }
}
