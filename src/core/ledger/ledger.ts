import { providerById } from "../../providers/registry";
import { Balances } from "../balance/balances";
import { chargeOf } from "../balance/entries";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import { PROFILE_ID, type Profile } from "../records/profile";
import { DAY_MS } from "../time";
import { joinOrganization } from "./account-changes";
import { Accounts } from "./accounts";
import { Incidents } from "./incidents";
import { applyPoll, findJobStart, jobKeysOf } from "./jobs";
import { learnFromCall } from "./learn-from-call";
import { newProfile } from "./new-profile";
import { Pace } from "./pace";
import { RecentCalls } from "./recent-calls";
import { Refusals } from "./refusals";
import { noteTime, steadyTime } from "./steady-clock";
import type { Store } from "./store";
import { Totals } from "./totals";

export interface Surroundings {
  now(): number;
  newId(): string;
}

/** The books. Use it only inside `store.run`, which makes each change whole. */
export class Ledger {
  readonly store: Store;
  readonly accounts: Accounts;
  readonly calls: RecentCalls;
  readonly totals: Totals;
  readonly incidents: Incidents;
  readonly balances: Balances;
  readonly pace = new Pace();
  profile: Profile;
  /** Calls recorded since the last pruning, as far as this instance knows. */
  addedCalls = 0;
  onNewIncident = () => {};

  readonly #surroundings: Surroundings;
  readonly #refusals = new Refusals(this);

  constructor(store: Store, surroundings: Surroundings) {
    this.store = store;
    this.#surroundings = surroundings;
    this.profile = newProfile(surroundings.newId(), surroundings.now());
    this.accounts = new Accounts(store, surroundings.newId);
    this.calls = new RecentCalls(store);
    this.totals = new Totals(store);
    this.incidents = new Incidents(store);
    this.balances = new Balances(store, this.accounts, () => this.profile);
  }

  /** Fills memory from the store: at waking, and after changes made to the store directly. */
  async load(): Promise<void> {
    let isDamaged = false;
    this.store.onDamage = () => {
      isDamaged = true;
    };
    const now = this.#surroundings.now();
    const [profile, days] = await Promise.all([
      this.store.get("profile", PROFILE_ID),
      this.totals.load(now),
      this.accounts.load(),
      this.calls.load(now),
    ]);
    for (const { keyId, day } of days) this.accounts.readmit(keyId, day * DAY_MS);
    await Promise.all([this.incidents.load(this.accounts.all()), this.balances.load(now)]);

    this.profile = profile ?? newProfile(this.#surroundings.newId(), now);
    if (!profile) this.saveProfile();
    this.store.onDamage = () => this.saveProfile({ damagedAt: this.#surroundings.now() });
    if (isDamaged) this.store.onDamage();

    this.pace.clear();
    for (const call of this.calls.values()) this.pace.add(call);
    this.#refusals.load(this.calls.values());
  }

  now(): number {
    const now = this.#surroundings.now();
    if (noteTime(this.profile, now)) this.saveProfile();
    return now;
  }

  steady = (at: number) => steadyTime(this.profile, at);

  saveProfile(changes: Partial<Profile> = {}): void {
    this.store.put("profile", Object.assign(this.profile, changes));
  }

  /** Books a new call, or, given the call as it was last booked, what has since been learned of it. */
  async record(given: Call, before?: Call): Promise<Call> {
    this.now();
    if (before) await this.totals.prepare(before);
    const keyId = this.accounts.keyIdFor(given);
    const { account, key } = this.accounts.admit(given.provider, keyId, given.keyHint, given.startedAt);
    const staysWithKey = before?.keyId === keyId;
    let call: Call = {
      ...given,
      keyId,
      // Of a sign-in token nothing is kept.
      keyHint: keyId === given.signedInKeyId ? "" : given.keyHint,
      signedInKeyId: undefined,
      book: staysWithKey ? before.book : (given.journal ?? key.book),
    };
    call.charge = chargeOf(call, before, this.steady);
    if (call.job?.role === "follow") call = await this.#followJob(account, call);
    else if (call.job?.ids.length) call.jobKeys ??= jobKeysOf(call);

    await this.totals.prepare(call);
    if (before) this.pace.remove(before);
    this.pace.add(call);
    const peak = this.pace.asked(account, call.startedAt, providerById(call.provider).rateWindowMs);
    this.totals.replace(before, call, peak);
    if (!staysWithKey) {
      key.calls++;
      if (before) this.#release(before.keyId);
    }
    if (!before) this.addedCalls++;
    key.worked ||= call.status !== undefined && call.status !== 401;
    learnFromCall(account, call, before);
    this.calls.put(call);
    this.balances.noteChange(account, call);
    this.#refusals.note(call);
    this.incidents.noteSuccess(account, call);
    if (call.organizationId) await joinOrganization(this, account, call.organizationId);
    return call;
  }

  /** Takes back a call that turned out never to have reached the provider. */
  async retract(call: Call): Promise<void> {
    await this.totals.prepare(call);
    const account = this.accounts.ofKey(call.keyId);
    if (account) this.balances.noteChange(account, call);
    this.totals.remove(call);
    this.pace.remove(call);
    this.calls.delete(call.id);
    this.#refusals.forget(call);
    this.#release(call.keyId);
  }

  /** Does the work that waits for a report to be wanted. Gives the time at which more will be due, if any. */
  async settle(): Promise<number | undefined> {
    const now = this.now();
    const dueAt = this.#refusals.fileOverdue(now);
    await this.balances.settle(this.steady(now));
    return dueAt;
  }

  async #followJob(account: Account, given: Call): Promise<Call> {
    const start = await findJobStart(this.store, account, given);
    if (!start) return given;
    const { poll, updated } = applyPoll(start, given);
    if (updated !== start) {
      await this.totals.prepare(start);
      this.totals.replace(start, updated, 0);
      this.calls.put(updated);
    }
    return poll;
  }

  #release(keyId: string): void {
    this.accounts.release(keyId);
    if (!this.accounts.ofKey(keyId)) this.pace.forget(keyId);
  }
}
