import type { Cause } from "../../providers/provider";
import { isSuccess } from "../call/outcome";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import type { Incident } from "../records/incident";
import { MINUTE_MS } from "../time";
import { ofKey } from "./storage";
import type { Store } from "./store";

const NEWEST_KEPT = 20;
const MAX_REQUEST_IDS = 20;
const LONGEST_GAP_MS = MINUTE_MS;

const newestFirst = (a: Incident, b: Incident) => b.lastAt - a.lastAt;

function provesOver({ cause, endpoint }: Incident, success: Call): boolean {
  if (cause === "run-quota") return success.endpoint === endpoint;
  if (cause === "bad-key") return true;
  // A free call, or a free repeat, goes through even while paid ones are refused.
  const isPaid = success.credits > 0 || success.costBasis === "unpriced";
  return cause === "out-of-credits" ? isPaid : success.listPrice !== "free";
}

/** Groups refusals into incidents. Each key's newest are kept in memory. */
export class Incidents {
  readonly #store: Store;
  #byKeyId = new Map<string, Incident[]>();

  constructor(store: Store) {
    this.#store = store;
  }

  async load(accounts: Account[]): Promise<void> {
    const newestOf = (keyId: string) =>
      this.#store.query("incidents", { ...ofKey(keyId), limit: NEWEST_KEPT, newestFirst: true });
    const keyIds = accounts.flatMap(({ keys }) => keys.map(({ id }) => id));
    this.#byKeyId = new Map(await Promise.all(keyIds.map(async (id) => [id, await newestOf(id)] as const)));
  }

  of = (account: Account) => this.#inMemory(account).slice(0, NEWEST_KEPT);

  save(incident: Incident): void {
    const others = (this.#byKeyId.get(incident.keyId) ?? []).filter(({ id }) => id !== incident.id);
    // The one in hand stays however old it is, since a relay's backlog may add to it next.
    this.#byKeyId.set(incident.keyId, [incident, ...others.sort(newestFirst).slice(0, NEWEST_KEPT)]);
    this.#store.put("incidents", incident);
  }

  /** Counts a refusal. One that is filed already moves, if its body has since named another cause. */
  file(account: Account, call: Call, cause: Cause): Incident {
    const at = call.endedAt ?? call.startedAt;
    const incidents = this.#inMemory(account);
    const isUnread429 = cause === "throttled" && call.body === undefined;
    const fits = (incident: Incident) => (isUnread429 ? incident.status === 429 : incident.cause === cause);
    const isOpen = ({ firstAt, lastAt }: Incident) => at >= firstAt - LONGEST_GAP_MS && at <= lastAt + LONGEST_GAP_MS;

    const former = incidents.find(({ id }) => id === call.incidentId);
    const incident =
      former && fits(former)
        ? former
        : (incidents.find((known) => fits(known) && isOpen(known)) ?? this.#open(call, cause, at, former));
    if (incident !== former) {
      incident.count++;
      if (former) this.#withdrawFrom(former);
    }
    describe(incident, call, at);
    this.save(incident);
    return incident;
  }

  /** Ends the incidents that a call begun after them shows to be over. */
  noteSuccess(account: Account, call: Call): void {
    if (!isSuccess(call.status)) return;
    for (const incident of this.of(account)) {
      if (incident.cleared || call.startedAt < incident.lastAt || !provesOver(incident, call)) continue;
      incident.cleared = true;
      this.save(incident);
    }
  }

  #inMemory = ({ keys }: Account) => keys.flatMap(({ id }) => this.#byKeyId.get(id) ?? []).sort(newestFirst);

  #open(call: Call, cause: Cause, at: number, former: Incident | undefined): Incident {
    const { keyId, status = 0, endpoint, slots } = call;
    const id = `${call.id}:${cause}`;
    // Learning the cause of a refusal that was already announced is no reason to interrupt again.
    const announced = former?.announced;
    return { id, keyId, cause, count: 0, firstAt: at, lastAt: at, status, endpoint, slots, requestIds: [], announced };
  }

  #withdrawFrom(incident: Incident): void {
    incident.count--;
    this.save(incident);
    if (incident.count > 0) return;
    this.#byKeyId.set(incident.keyId, this.#byKeyId.get(incident.keyId)?.filter(({ count }) => count > 0) ?? []);
    this.#store.delete("incidents", incident.id);
  }
}

/** The latest refusal speaks for the incident; an earlier one only fills in what is missing. */
function describe(incident: Incident, call: Call, at: number): void {
  const isLatest = at >= incident.lastAt;
  const choose = <Value>(known: Value | undefined, given: Value | undefined) =>
    isLatest ? (given ?? known) : (known ?? given);
  const standingRetryAt = isLatest && (incident.retryAt ?? 0) < at ? undefined : incident.retryAt;

  incident.retryAt = choose(standingRetryAt, call.retryAt);
  incident.limit = choose(incident.limit, call.refusal?.limit);
  incident.message = choose(incident.message, call.refusal?.message);
  incident.balance = choose(incident.balance, call.balance);
  incident.longWait ||= (call.retryAt ?? at) - at > MINUTE_MS;
  incident.firstAt = Math.min(incident.firstAt, at);
  if (at > incident.lastAt) {
    Object.assign(incident, { lastAt: at, status: call.status, endpoint: call.endpoint, slots: call.slots });
    incident.cleared = false;
  }
  const { requestIds } = incident;
  if (call.requestId && requestIds.length < MAX_REQUEST_IDS && !requestIds.includes(call.requestId)) {
    requestIds.push(call.requestId);
  }
}
