import { fork } from "node:child_process";
import { parse } from "node:path";
import { UserError } from "../../basics/errors";
import type { RelayOptions } from "../base/control";
import { proxySettingsOf } from "../base/proxies";
import { claimFolder } from "../folder/data-folder";
import { RunningRelay } from "../folder/running-relay";
import { type Environment, RUN } from "./glue/variables";

/** Not in the help. The options come by message, so that no list of processes shows a webhook's URL. */
export const BACKGROUND_RELAY = "background-relay";

/** Whom to trust, the time zone, where a lock may be, and what Windows needs to open a socket. */
const NEEDED = /^(NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(FILE|DIR)|TZ|TMPDIR|SYSTEMROOT|LD_LIBRARY_PATH)$/i;

/** The relay outlives the job that started it, and must not keep that job's keys or options. */
function relayEnvironment(own: Environment): Environment {
  return {
    ...Object.fromEntries(Object.entries(own).filter(([name]) => NEEDED.test(name))),
    ...proxySettingsOf(own),
    NODE_OPTIONS: own.NODE_OPTIONS?.match(/--use-(openssl|system)-ca/g)?.join(" "),
    // So that a run which this one is within does not watch the relay.
    [RUN]: "",
  };
}

/** It outlives the run, so that other runs and a paired extension still find it. */
async function startInBackground(options: RelayOptions, own: Environment): Promise<void> {
  const child = fork(process.argv[1] ?? "", [BACKGROUND_RELAY], {
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    cwd: parse(options.dataFolder).root,
    execArgv: [],
    env: relayEnvironment(own),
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

  constructor(
    options: RelayOptions,
    private readonly own: Environment,
  ) {
    this.#options = options;
  }

  get(): Promise<RunningRelay> {
    const finding = this.#latest.then((relay) => (relay && !relay.hasEnded ? relay : this.#join()));
    this.#latest = finding.catch(() => undefined);
    return finding;
  }

  /** Undefined if it has ended. */
  current = () => this.#latest.then((relay) => (relay?.hasEnded ? undefined : relay));

  async #join(): Promise<RunningRelay> {
    const { dataFolder } = this.#options;
    let claim = await claimFolder(dataFolder);
    if ("lock" in claim) {
      claim.lock.release();
      await startInBackground(this.#options, this.own);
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
