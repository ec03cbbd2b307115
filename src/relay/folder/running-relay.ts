import { once } from "node:events";
import { request } from "node:http";
import type { Socket } from "node:net";
import { json } from "node:stream/consumers";
import { codeOf, UserError } from "../../basics/errors";
import { CONTROL_PATH, type Control } from "../base/control";
import { LOOPBACK } from "../base/http-server";
import { isOwnProcess } from "../base/processes";
import { readFile } from "./data-folder";
import { busyFolder } from "./folder-lock";

/** The relay that holds a folder, as another command sees it. */
export class RunningRelay {
  readonly origin: string;
  readonly #token: string;

  constructor(
    folder: string,
    private readonly holder: Socket,
  ) {
    const running = readFile(folder, "running.json");
    // Anyone on this machine can take a socket's name, and must not be sent a run's calls for that.
    if (!running || !isOwnProcess(running.pid)) throw busyFolder(folder);
    this.origin = `http://${LOOPBACK}:${running.port}`;
    this.#token = running.token;
  }

  get hasEnded(): boolean {
    return this.holder.destroyed;
  }

  onEnd(listener: () => void): void {
    if (this.hasEnded) listener();
    else this.holder.once("close", listener);
  }

  async ended(): Promise<void> {
    if (!this.hasEnded) await new Promise((resolve) => this.holder.ref().on("close", resolve));
  }

  async ask<Action extends keyof Control>(
    action: Action,
    argument: Parameters<Control[Action]>[0],
  ): Promise<Awaited<ReturnType<Control[Action]>>> {
    const options = { method: "POST", headers: { authorization: `Bearer ${this.#token}` }, agent: false };
    const asking = request(this.origin + CONTROL_PATH + action, options).end(JSON.stringify(argument));
    const reply = await once(asking, "response")
      .then(([response]) => json(response))
      .catch((error) => ({ error: `The relay did not answer (${codeOf(error)}).` }));
    const { result, error } = reply as { result: Awaited<ReturnType<Control[Action]>>; error?: string };
    if (error) throw new UserError(error);
    return result;
  }
}
