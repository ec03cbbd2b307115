import { providerById } from "../../providers/registry";
import { Balances } from "../balance/balances";
import { chargeOf } from "../balance/entries";
import { isSuccess } from "../call/outcome";
import type { Account } from "../records/account";
import type { Call } from "../records/call";
import { PROFILE_ID, type Profile } from "../records/profile";
import { defaultSettings } from "../settings";
import { DAY_MS } from "../time";
import { joinOrganization } from "./account-changes";
import { Accounts } from "./accounts";
import { Incidents } from "./incidents";
import { findJobStart, jobKeysOf, withPoll } from "./jobs";
import { countRun, learnCaps, learnRuns } from "./learn-from-call";
import { Pace } from "./pace";
import { RecentCalls } from "./recent-calls";
import { noteTime, steadyTime } from "./steady-clock";
import type { Store } from "./store";
import { Totals } from "./totals";

/** How long a refusal waits for the body that names its cause. */
export const BODY_WAIT_MS = 300;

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
  readonly #unfiledRefusals = new Map<string, Call>();

  constructor(store: Store, surroundings: Surroundings) {
    this.store = store;
    this.#surroundings = surroundings;
    this.profile = this.#newProfile();
    this.accounts = new Accounts(store, surroundings.newId);
    this.calls = new RecentCalls(store);
    this.totals = new Totals(store);
    this.incidents = new Incidents(store);
    this.balances = new Balances(store, this.accounts, () => this.profile.horizon);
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

    this.profile = profile ?? this.#newProfile();
    if (!profile) this.saveProfile();
    this.store.onDamage = () => this.saveProfile({ damagedAt: this.#surroundings.now() });
    if (isDamaged) this.store.onDamage();

    this.pace.clear();
    this.#unfiledRefusals.clear();
    for (const call of this.calls.values()) {
      this.pace.add(call);
      if (call.refusal && !call.incidentId) this.#unfiledRefusals.set(call.id, call);
    }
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

    const peak = await this.#rebook(account, before, call);
    if (!staysWithKey) {
      key.calls++;
      if (before) this.#release(before.keyId);
    }
    if (!before) this.addedCalls++;
    key.worked ||= call.status !== undefined && call.status !== 401;
    this.#learn(account, call, before);
    this.totals.add(call, peak);
    this.calls.put(call);
    this.balances.noteChange(account, call);
    this.#noteOutcome(account, call);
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
    this.#unfiledRefusals.delete(call.id);
    this.#release(call.keyId);
  }

  /** Does the work that waits for a report to be wanted. Gives the time at which more will be due, if any. */
  async settle(): Promise<number | undefined> {
    const now = this.now();
    let dueAt: number | undefined;
    for (const call of this.#unfiledRefusals.values()) {
      const waitedMs = now - (call.endedAt ?? 0);
      if (waitedMs >= 0 && waitedMs < BODY_WAIT_MS) dueAt ??= now - waitedMs + BODY_WAIT_MS;
      else this.#file(call);
    }
    await this.balances.settle(this.steady(now));
    return dueAt;
  }

  /** Takes out the call's old self, and gives the account's demand at the time of the new one. */
  async #rebook(account: Account, before: Call | undefined, call: Call): Promise<number> {
    await this.totals.prepare(call);
    if (before) {
      await this.totals.prepare(before);
      this.totals.remove(before);
      this.pace.remove(before);
    }
    this.pace.add(call);
    return this.pace.asked(account, call.startedAt, providerById(call.provider).rateWindowMs);
  }

  async #followJob(account: Account, poll: Call): Promise<Call> {
    const start = isSuccess(poll.status) && poll.body ? await findJobStart(this.store, account, poll) : undefined;
    if (!start || !poll.charge) return poll;
    const updated = withPoll(start, poll);
    const growth = Math.max(0, updated.credits - start.credits);
    if (updated !== start) {
      const peak = await this.#rebook(account, start, updated);
      this.totals.add(updated, peak);
      this.calls.put(growth > 0 ? { ...updated, jobGrewAt: poll.charge.to } : updated);
    }
    // The balance lost the growth at some time since the job was last known to cost less.
    const from = Math.min(start.jobGrewAt ?? start.charge?.from ?? poll.charge.from, poll.charge.from);
    const charge = { credits: growth, exact: updated.costBasis === "reported", from, to: poll.charge.to };
    const isPriced = updated.costBasis !== "unpriced" && poll.job?.credits !== undefined;
    return { ...poll, costBasis: isPriced ? "job" : poll.costBasis, charge: growth > 0 ? charge : poll.charge };
  }

  #learn(account: Account, call: Call, before: Call | undefined): void {
    account.lastCallAt = Math.max(account.lastCallAt ?? 0, call.startedAt);
    if (call.endedAt === undefined) return;
    learnCaps(account, call, this.steady(call.endedAt));
    learnRuns(account, call.runs, call.endedAt);
    if (call.job?.role === "start" && isSuccess(call.status) && !isSuccess(before?.status)) {
      countRun(account, call.startedAt);
    }
  }

  #noteOutcome(account: Account, call: Call): void {
    this.#unfiledRefusals.delete(call.id);
    if (!call.refusal) this.incidents.noteSuccess(account, call);
    else if (call.body || call.journal) this.#file(call);
    else this.#unfiledRefusals.set(call.id, call);
  }

  #file(call: Call): void {
    this.#unfiledRefusals.delete(call.id);
    const account = this.accounts.ofKey(call.keyId);
    if (!account || !call.refusal) return;
    const incident = this.incidents.file(account, call, call.refusal.cause);
    call.incidentId = incident.id;
    this.calls.put(call);
    if (incident.count === 1) this.onNewIncident();
  }

  #release(keyId: string): void {
    this.accounts.release(keyId);
    if (!this.accounts.ofKey(keyId)) this.pace.forget(keyId);
  }

  #newProfile(): Profile {
    return {
      id: PROFILE_ID,
      salt: this.#surroundings.newId(),
      settings: defaultSettings(),
      tappedOrigins: [],
      horizon: 0,
      prunedAt: 0,
      latestAt: this.#surroundings.now(),
      gaps: [],
      journalCursors: {},
    };
  }
}
