import { Queue } from "../../../core/utilities/queue";
import type { Environment } from "../../glue/variables";
import type { RelayOptions, RunSetup } from "../control/control";
import { reach } from "./reach";
import type { RunningRelay } from "./running-relay";

export interface Place {
  relay: RunningRelay;
  port: number;
}

/** A run's port at whichever relay serves its folder. One that has ended is started again, as it was, when it is needed. */
export class RunsPlace {
  readonly #finding = new Queue();
  #latest: Place | undefined;

  constructor(
    private readonly setup: RunSetup,
    private readonly options: RelayOptions,
    private readonly own: Environment,
  ) {}

  get(): Promise<Place> {
    return this.#finding.add(async () => {
      if (!this.#latest || this.#latest.relay.hasEnded) this.#latest = await this.#find();
      return this.#latest;
    });
  }

  #find(): Promise<Place> {
    return reach(this.options.dataFolder, this.own, {
      startWith: this.options,
      takesAnyRelease: true,
      withRelay: async (relay) => ({ relay, port: await relay.ask("start-run", this.setup) }),
    });
  }
}
