import { fork } from "node:child_process";
import { parse } from "node:path";
import { UserError } from "../../basics/errors";
import type { Provider } from "../../providers/provider";
import type { RelayOptions } from "../base/control";
import { claimFolder } from "../folder/data-folder";
import { RunningRelay } from "../folder/running-relay";

/** Not in the help. The options come by message, so that no list of processes shows a webhook's URL. */
export const BACKGROUND_RELAY = "background-relay";

/** It outlives the run, so that other runs and a paired extension still find it. */
async function startInBackground(options: RelayOptions): Promise<void> {
  const child = fork(process.argv[1] ?? "", [BACKGROUND_RELAY], {
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    cwd: parse(options.dataFolder).root,
    execArgv: [],
  });
  child.send(options);
  const failure = await new Promise((resolve) =>
    child
      .on("message", resolve)
      .on("close", (status) =>
        resolve(status === 0 ? "" : "The relay did not start. Try quota-watch relay, to see why."),
      ),
  );
  if (child.connected) child.disconnect();
  child.unref();
  if (failure) throw new UserError(String(failure));
}

/** The folder's relay, as one run uses it. One that ends meanwhile is started again, as it was, at the next call. */
export class SharedRelay {
  /** How many relays this run has had. */
  count = 0;
  #options: RelayOptions;
  #latest: Promise<RunningRelay | undefined> = Promise.resolve(undefined);

  constructor(options: RelayOptions) {
    this.#options = options;
  }

  get(): Promise<RunningRelay> {
    const finding = this.#latest.then((relay) => (relay && !relay.hasEnded ? relay : this.#join()));
    this.#latest = finding.catch(() => undefined);
    return finding;
  }

  upstreamOf = ({ id, origin }: Provider) => this.#options.upstreams[id] ?? origin;

  /** Undefined if it has ended. */
  current = () => this.#latest.then((relay) => (relay?.hasEnded ? undefined : relay));

  async #join(): Promise<RunningRelay> {
    const { dataFolder } = this.#options;
    let claim = await claimFolder(dataFolder);
    if ("lock" in claim) {
      claim.lock.release();
      await startInBackground(this.#options);
      claim = await claimFolder(dataFolder);
    }
    if ("lock" in claim) {
      claim.lock.release();
      throw new UserError("The relay ended as soon as it had started. Try quota-watch relay, to see why.");
    }
    const relay = new RunningRelay(dataFolder, claim.holder);
    this.#options = await relay.ask("join", this.#options);
    this.count++;
    return relay;
  }
}
