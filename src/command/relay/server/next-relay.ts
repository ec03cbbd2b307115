import { existsSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../../core/utilities/errors";
import type { JournalCall, RelayOptions, RunSetup } from "../control/control";
import { journalIn } from "../data-folder/journal";
import { UnderWay } from "../data-folder/under-way";
import { reach } from "../finding/reach";
import { RunsPlace } from "../finding/runs-place";
import { forward, type Target } from "../network/forward";
import { LOOPBACK, sendError } from "../network/http-server";

/**
 * The relay after this one, as one that has retired sees it. A job's connections cannot be moved to another process, so
 * the retired relay keeps them for as long as the job lives, and passes their calls on.
 */
export class NextRelay {
  /** How many requests and records are on their way there. */
  underWay = 0;
  readonly #places = new WeakMap<RunSetup, RunsPlace>();
  readonly #begun: Promise<void>;
  /** To be called once this relay has let go of the folder. */
  begin = () => {};

  constructor(private readonly options: () => RelayOptions) {
    this.#begun = new Promise((resolve) => {
      this.begin = resolve;
    });
  }

  async proxyUrlFor(setup: RunSetup): Promise<string> {
    const place = this.#places.get(setup) ?? new RunsPlace(setup, this.options(), process.env);
    this.#places.set(setup, place);
    return `http://run:${setup.password}@${LOOPBACK}:${(await place.get()).port}`;
  }

  /** For a client that has the relay as its base URL. */
  origin(): Promise<string> {
    const startWith = this.options();
    return reach(startWith.dataFolder, process.env, {
      startWith,
      takesAnyRelease: true,
      withRelay: async ({ origin }) => origin,
    });
  }

  forward(
    request: IncomingMessage,
    response: ServerResponse,
    findTarget: () => Promise<Omit<Target, "name">>,
    body: Target["body"],
  ): void {
    this.underWay++;
    response.once("close", () => this.underWay--);
    this.#begun.then(findTarget).then(
      (target) => forward(request, response, { ...target, name: "the next relay", body }),
      (error) => sendError(response, 502, messageOf(error)),
    );
  }

  /** For a call that has ended too late for this relay's own records. It starts no relay, and remakes no deleted folder. */
  async record(call: JournalCall): Promise<void> {
    const { dataFolder } = this.options();
    async function alone(): Promise<null> {
      const journal = journalIn(dataFolder);
      // That writes the call as cut off, which the whole one must follow.
      new UnderWay(dataFolder, journal).close();
      journal.append(call);
      journal.close();
      return null;
    }
    this.underWay++;
    await this.#begun;
    const task = { alone, takesAnyRelease: true };
    if (existsSync(dataFolder)) {
      await reach(dataFolder, process.env, { ...task, withRelay: (relay) => relay.ask("record", call) }).catch(
        () => {},
      );
    }
    this.underWay--;
  }
}
