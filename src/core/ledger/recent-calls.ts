import type { Call } from "../records/call";
import { MINUTE_MS } from "../time";
import type { Store } from "./store";

const MAX_IN_MEMORY = 2_000;
export const RECENT_MS = 5 * MINUTE_MS;

/** Calls by id, with the last ones touched kept in memory, where replies and bodies find them quickly. */
export class RecentCalls {
  readonly #store: Store;
  #calls = new Map<string, Call>();

  constructor(store: Store) {
    this.#store = store;
  }

  async load(now: number): Promise<void> {
    const query = { index: "time", from: now - RECENT_MS, limit: MAX_IN_MEMORY, newestFirst: true };
    const calls = await this.#store.query("calls", query);
    this.#calls = new Map(calls.reverse().map((call) => [call.id, call]));
  }

  values = () => this.#calls.values();

  get = async (id: string) => this.#calls.get(id) ?? (await this.#store.get("calls", id));

  put(call: Call): void {
    this.#calls.delete(call.id);
    this.#calls.set(call.id, call);
    if (this.#calls.size > MAX_IN_MEMORY) this.#calls.delete(this.#calls.keys().next().value ?? call.id);
    this.#store.put("calls", call);
  }

  delete(id: string): void {
    this.#calls.delete(id);
    this.#store.delete("calls", id);
  }
}
