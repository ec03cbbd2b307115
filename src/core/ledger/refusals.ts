import type { Call } from "../records/call";
import type { Ledger } from "./ledger";

/** How long a refusal waits for the body that names its cause. */
export const BODY_WAIT_MS = 300;

/** Files each refusal under an incident: at once if its body is known, or else after a short wait for it. */
export class Refusals {
  readonly #ledger: Ledger;
  readonly #waiting = new Map<string, Call>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  load(calls: Iterable<Call>): void {
    this.#waiting.clear();
    for (const call of calls) if (call.refusal && !call.incidentId) this.#waiting.set(call.id, call);
  }

  note(call: Call): void {
    this.forget(call);
    if (call.body || call.journal) this.#file(call);
    else if (call.refusal) this.#waiting.set(call.id, call);
  }

  forget = ({ id }: Call) => void this.#waiting.delete(id);

  /** Gives the time at which the next one will have waited long enough, if any. */
  fileOverdue(now: number): number | undefined {
    let dueAt: number | undefined;
    for (const call of this.#waiting.values()) {
      const waitedMs = now - (call.endedAt ?? 0);
      if (waitedMs >= 0 && waitedMs < BODY_WAIT_MS) dueAt ??= now - waitedMs + BODY_WAIT_MS;
      else this.#file(call);
    }
    return dueAt;
  }

  #file(call: Call): void {
    const { accounts, incidents, calls } = this.#ledger;
    this.forget(call);
    const account = accounts.ofKey(call.keyId);
    if (!account || !call.refusal) return;
    const incident = incidents.file(account, call, call.refusal.cause);
    call.incidentId = incident.id;
    calls.put(call);
    if (incident.count === 1) this.#ledger.onNewIncident();
  }
}
