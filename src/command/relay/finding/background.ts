import { fork } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Server } from "node:net";
import { devNull } from "node:os";
import { parse } from "node:path";
import { UserError } from "../../../core/utilities/errors";
import { type Environment, RUN } from "../../glue/variables";
import type { RelayOptions } from "../control/control";
import { errorOf, type Failure } from "../control/option-error";
import { proxySettingsOf } from "../network/proxies";
import { withInherited } from "./inherited-descriptors";

/** Not in the help. The options come by message, so that no list of processes shows a secret. */
export const BACKGROUND_RELAY = "background-relay";

export interface BackgroundOrder {
  options: RelayOptions;
}

/** Whom to trust, the time zone, and what Node needs to start and to open a socket. */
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

export const thisCommand = () => ({ node: process.execPath, script: process.argv[1] ?? "" });

/**
 * Starts a relay that outlives this process. `hasOrder` resolves once it runs and has the listener, if one is given.
 * `isServing` resolves once it, or another relay that came first, serves the folder.
 */
export function startInBackground(
  order: BackgroundOrder,
  own: Environment,
  command = thisCommand(),
  listener?: Server,
) {
  // It must not keep a job's descriptors either, or a lock that the job took with `flock` would never be let go.
  const nothing = openSync(devNull, "r");
  const child = fork(command.script, [BACKGROUND_RELAY], {
    detached: true,
    stdio: withInherited(["ignore", "ignore", "ignore", "ipc"], () => nothing),
    cwd: parse(order.options.dataFolder).root,
    execPath: command.node,
    execArgv: [],
    env: relayEnvironment(own),
  });
  closeSync(nothing);
  const noStart = new UserError("The relay did not start. Try quota-watch relay, to see why.");
  const hearing = (wanted: string) =>
    new Promise<void>((resolve, reject) => {
      child.on("error", () => reject(noStart)).on("close", () => reject(noStart));
      child.on("message", (message) => {
        if (message === wanted) resolve();
        else if (typeof message === "object") reject(errorOf(message as Failure));
      });
    });
  const hasOrder = hearing("has order");
  const isServing = hearing("is serving");
  function letGo(): void {
    if (child.connected) child.disconnect();
    child.unref();
  }
  hasOrder.catch(() => {});
  isServing.then(letGo, letGo);
  // Not before it asks, since a listener accepts connections from the moment that it arrives.
  child.once("message", () => child.send(order, listener, () => {}));
  return { hasOrder, isServing };
}
