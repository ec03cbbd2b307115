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
  #latest: Promise<Place | undefined> = Promise.resolve(undefined);

  constructor(
    private readonly setup: RunSetup,
    private readonly options: RelayOptions,
    private readonly own: Environment,
  ) {}

  get(): Promise<Place> {
    const finding = this.#latest.then((place) => (place && !place.relay.hasEnded ? place : this.#find()));
    this.#latest = finding.catch(() => undefined);
    return finding;
  }

  #find(): Promise<Place> {
    return reach(this.options.dataFolder, this.own, {
      startWith: this.options,
      takesAnyRelease: true,
      withRelay: async (relay) => ({ relay, port: await relay.ask("start-run", this.setup) }),
    });
  }
}
