import type { RunSetup } from "../base/control";
import { foundInEnvironments, isOwnProcess } from "../base/processes";
import { runFolders } from "../folder/run-folders";
import { RunPort, type Serve } from "./run-port";

/** A job may leave a process behind that no list shows, as a server that renames itself does. */
const ENDED_RUNS_KEPT = 20;

/** The ports of the runs under way, and of ended ones whose processes may still be calling. */
export class Runs {
  readonly #ports = new Map<string, RunPort>();
  #tidying: Promise<void> = Promise.resolve();

  constructor(
    private readonly dataFolder: string,
    private readonly serveFor: (port: () => RunPort) => Serve,
  ) {}

  /** Gives the port's number. */
  open(setup: RunSetup): Promise<number> {
    const port: RunPort = new RunPort(
      setup,
      this.serveFor(() => port),
    );
    this.#ports.set(setup.tag.id, port);
    // What cannot be tidied now is tried again with the next run.
    this.#tidying = this.#tidying.then(() => this.#tidy()).catch(() => {});
    return port.listen();
  }

  portOf = (id: string) => this.#ports.get(id);

  close(): void {
    for (const port of this.#ports.values()) port.close();
  }

  async #tidy(): Promise<void> {
    const ended = [...this.#ports.values()].filter((port) => !isOwnProcess(port.setup.pid) && !port.hasConnections);
    const unused = ended.toSorted((a, b) => b.usedAt - a.usedAt).slice(ENDED_RUNS_KEPT);
    const folders = await runFolders(this.dataFolder);
    const ofEarlierRelays = folders.filter(({ id, pid }) => !this.#ports.has(id) && !isOwnProcess(pid));
    const ids = [...unused.map(({ setup }) => setup.tag.id), ...ofEarlierRelays.map(({ id }) => id)];
    if (ids.length === 0) return;
    const inUse = await foundInEnvironments(ids);
    for (const id of ids.filter((each) => !inUse.has(each))) {
      this.#ports.get(id)?.close();
      this.#ports.delete(id);
      await folders.find((folder) => folder.id === id)?.remove();
    }
  }
}
