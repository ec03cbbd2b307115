import { once } from "node:events";
import { request } from "node:http";
import type { Socket } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { version } from "../../../../package.json";
import { codeOf, UserError } from "../../../core/utilities/errors";
import { CONTROL_PATH, type Control, VERSION_HEADER } from "../control/control";
import { errorOf, type Failure } from "../control/option-error";
import { readFile } from "../data-folder/data-folder";
import { busyFolder, relayOfRelease02, silentRelay } from "../data-folder/folder-lock";
import { PATIENCE_MS } from "../data-folder/lock-socket";
import { LOOPBACK } from "../network/http-server";

const PING_EVERY_MS = 500;

/** Nothing at its port knows the relay's token. Either it has just left, or its port is in another network. */
export class Unreachable extends UserError {}

/** The relay that holds a folder, as another command sees it. */
export class RunningRelay {
  readonly origin: string;
  readonly port: number;
  readonly version: string;
  readonly #token: string;

  constructor(
    private readonly folder: string,
    private readonly holder: Socket,
  ) {
    const running = readFile(folder, "running.json");
    if (!running) throw busyFolder(folder);
    if (!running.version) throw relayOfRelease02(folder, running.pid);
    this.origin = `http://${LOOPBACK}:${running.port}`;
    this.port = running.port;
    this.version = running.version;
    this.#token = running.token;
  }

  get hasEnded(): boolean {
    return this.holder.destroyed;
  }

  onEnd(listener: () => void): void {
    if (this.hasEnded) listener();
    else this.holder.once("close", listener);
  }

  ended(): Promise<void> {
    this.holder.ref();
    return new Promise((resolve) => this.onEnd(resolve));
  }

  isSameAs = (other: RunningRelay) => this.#token === other.#token;

  /** An answer may take long, so meanwhile the relay must keep showing that it is not suspended. */
  ask<Action extends keyof Control>(action: Action, argument: Parameters<Control[Action]>[0]) {
    const done = new AbortController();
    const answer = Promise.race([this.#post(action, argument, done.signal), this.#failIfSilent(done.signal)]);
    return answer.finally(() => done.abort()) as ReturnType<Control[Action]>;
  }

  async #post(action: string, argument: unknown, signal: AbortSignal): Promise<unknown> {
    const headers = { authorization: `Bearer ${this.#token}`, [VERSION_HEADER]: version };
    const asking = request(this.origin + CONTROL_PATH + action, { method: "POST", headers, agent: false, signal });
    const [response] = await once(asking.end(JSON.stringify(argument)), "response").catch((error) => {
      throw this.#unreachable(codeOf(error));
    });
    const { statusCode } = response;
    const reply = [200, 409].includes(statusCode) ? await json(response).catch(() => undefined) : undefined;
    if (!reply) throw this.#unreachable(`status ${statusCode}`);
    if (statusCode === 409) throw errorOf(reply as Failure);
    return (reply as { result: unknown }).result;
  }

  async #failIfSilent(signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(PING_EVERY_MS, undefined, { signal });
      const ping = request(this.origin, { agent: false, signal, timeout: PATIENCE_MS }).end();
      const isSilent = await new Promise((resolve) => {
        ping.on("timeout", () => resolve(true)).on("error", () => resolve(false));
        ping.on("response", (response) => resolve(!response.resume()));
      });
      if (isSilent) throw silentRelay(this.folder);
    }
  }

  #unreachable(cause: string): Unreachable {
    return new Unreachable(
      `A relay holds ${this.folder}, but cannot be reached from here (${cause}), as when it runs in another container. Give each container a --data folder of its own, and share their caps with --team.`,
    );
  }
}
