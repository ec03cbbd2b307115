import type { AccountReport } from "../../../core/figures/figures";
import type { Call } from "../../../core/records/call";
import { MINUTE_MS } from "../../../core/utilities/time";

/** An alert that falls due later than this after a script's last call is not that script's doing. */
const RECENT_MS = MINUTE_MS;

/** The scripts on this machine that have just used each key. The figures do not tell these from a teammate's. */
export class RecentCallers {
  readonly #calls = new Map<string, { keyId: string; script: string; at: number }>();

  note({ keyId, site }: Call): void {
    const name = `${keyId} ${site}`;
    // Setting it anew keeps the map in the order of time.
    this.#calls.delete(name);
    this.#calls.set(name, { keyId, script: site ?? "", at: performance.now() });
    for (const [oldest, { at }] of this.#calls) {
      if (performance.now() - at <= RECENT_MS) break;
      this.#calls.delete(oldest);
    }
  }

  /** The latest first. Of an incident, only those that it refused. */
  of({ keys, incidents }: AccountReport, incidentId: string | undefined): string[] {
    const refused = incidents.find(({ id }) => id === incidentId)?.senders.map(({ site }) => site);
    const scripts = [...this.#calls.values()]
      .filter(({ keyId, at }) => performance.now() - at <= RECENT_MS && keys.some(({ id }) => id === keyId))
      .map(({ script }) => script)
      .filter((script) => refused?.includes(script) ?? true);
    return [...new Set(scripts.reverse())];
  }
}
