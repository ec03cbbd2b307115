import assert from "node:assert/strict";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { ID_WAIT_MS } from "../../src/core/engine/changes/addresses";
import { withNoReply } from "../../src/core/records/outcome";
import { budgetsToTell } from "../../src/extension/background/shared-budgets";
import { bodied, Host, headed, keyId, providerById, sentAs } from "../core/support/host";
import { keysOf, sum } from "./evidence";
import { exempt } from "./exemptions";
import { LifeGuard } from "./life-guard";
import { balanceIn, batchOf, COSTING, hasEnded, JOBS, LAG_MS, PAID, USAGE } from "./routes";
import { KEYS, keyEndingIn, rotated } from "./steps";
import { monthStart, nextRenewal, World } from "./world";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const BORN_AT = Date.parse("2027-01-27T21:00:00Z");
/** A little under the time for which totals are kept, so that all of a life can be judged. */
const LONGEST_MS = 396 * DAY;
const LATENCY_MS = 40;

async function addProviders(host) {
  await host.send({ type: "add-provider", definition: ACME_DEFINITION });
  await host.send({ type: "enable-provider", provider: "firecrawl" });
}

/** Plays steps on a user's main computer, a second one and a relay, and notes which facts the main one has been given. */
export class Life {
  world = new World(BORN_AT);
  guard = new LifeGuard(this.world);
  /** How far the main computer's clock is ahead. */
  skewMs = 0;
  /** Calls and balances that the main computer holds. */
  known = new Set();
  elsewhereKnown = new Set();
  journal = [];
  delivered = 0;
  backups = [];
  jobs = [];
  /** The keys that have been rotated, whose successors the steps then use. */
  retired = new Set();
  /** The regular use that the last step played, if it did. */
  routine;
  /** What has happened that bears on an exemption. */
  past = {
    wrongMerges: new Set(),
    losses: new Set(),
    dateErrorMs: 0,
    aheadMs: 0,
    mixedClocks: false,
    partialCopies: false,
    wereFewKept: false,
    erasedAt: 0,
    /** By key id: how many alerts there had been when it was last deleted. */
    alertsBeforeDeletion: new Map(),
    restoredAt: 0,
    /** When a plan was last chosen, or accounts with plans were joined or parted. */
    planToldAt: 0,
  };
  /** By key: how many alerts there had been when it was last fine, and the keys that it has been shown with. */
  fineAfter = new Map();
  everJoined = new Map();
  #count = 0;
  #everDelivered = 0;

  static async begin() {
    const life = new Life();
    [life.host, life.other] = [await Host.open(BORN_AT), await Host.open(BORN_AT)];
    for (const host of [life.host, life.other]) await addProviders(host);
    return life;
  }

  async play(step) {
    this.#wait(this.#hasTimeFor(step.afterMs) ? step.afterMs : MINUTE);
    this.routine = undefined;
    const key = step.key && this.#current(step.key);
    await this.#steps[step.kind]({ ...step, key }, key && this.world.customerOf(key));
    if (
      ["plan", "wrong plan", "merge", "answer", "undo merge"].includes(step.kind) &&
      this.world.customerOf(key).provider === "scout"
    )
      this.past.planToldAt = this.world.now;
    await this.host.tidy();
    this.#wait(5);
  }

  accountOf = async (key) => this.host.report({ provider: this.world.customerOf(key).provider, key });

  #current = (key) => (this.retired.has(key) ? rotated(key) : key);

  #hasTimeFor = (ms) => !exempt("history past its keeping time", this.world.now + ms - BORN_AT >= LONGEST_MS);

  #waitFor(edge, customer, lateMs) {
    const { now } = this.world;
    const midnight = new Date(now).setHours(24, 0, 0, 0);
    const at = { midnight, "month's end": monthStart(now, 1), renewal: nextRenewal(customer, now) }[edge];
    const ms = (Number.isFinite(at) ? at : midnight) + lateMs - now;
    if (ms > 0 && this.#hasTimeFor(ms)) this.#wait(ms);
  }

  #wait(ms) {
    this.world.wait(ms);
    const isAtRenewal = (each) => nextRenewal(each, this.world.now) - this.world.now < MINUTE;
    if (exempt("a call at the instant of a renewal", ms > 1_000 && this.world.customers.some(isAtRenewal)))
      this.world.wait(MINUTE);
    this.host.now = this.world.now + this.skewMs;
    this.other.now = this.world.now;
  }

  #ask(key, by, routes, { job = undefined, isLost = false } = {}) {
    const customer = this.world.customerOf(key);
    const isRead = by !== "worker" && !isLost;
    return routes.map(([path, body]) => {
      const request = customer.account.request(path, body, key);
      const call = sentAs(request, 0, by === "script" ? "nightly" : "shop.test");
      return {
        request,
        call,
        fact: { kind: "call", id: call.id, key, customer, by, job, isLost, isRead, listPrice: call.listPrice },
      };
    });
  }

  /** Asks for the requests together. A call that the guard refused gets no `to`. */
  async #exchange(key, by, routes, how?) {
    const asked = this.#ask(key, by, routes, how);
    const send = (open) => this.#send(open, open[0].fact);
    await (by === "script" ? this.guard.pass(asked, send, (ms) => this.#wait(ms)) : send(asked));
    return asked.map(({ fact }) => fact);
  }

  /** The replies come back in the other order. */
  async #send(open, { by, customer, job, isLost }) {
    const host = by === "other computer" ? this.other : this.host;
    for (const { call, fact } of open) {
      [call.startedAt, fact.at] = [host.now, this.world.now];
      if (by !== "script") await host.record(call);
      this.#wait(1);
    }
    for (const each of open) {
      each.reply = await this.world.answer(customer, each.request, job?.start ?? each.fact);
      each.fact.takenAt = this.world.now;
      this.#wait(1);
    }
    for (const { call, fact, reply } of open.toReversed()) {
      this.#wait(LATENCY_MS);
      fact.to = this.world.now;
      if (!isLost) Object.assign(fact, { reply, status: reply.status ?? 200, json: reply.json, lagMs: 0 });
      if (fact.isRead) fact.balance = balanceIn(reply.json);
      // A header needs no reading of the body.
      if (fact.reply?.headers?.["x-credits-left"]) fact.balance = Number(reply.headers["x-credits-left"]);
      if (by === "script") {
        const ended = isLost ? withNoReply(call, host.now, "lost") : bodied(headed(call, reply, host.now), reply);
        this.journal.push({ fact, call: { ...ended, journal: "journal" } });
        this.guard.settle(ended);
      } else {
        await this.#endInPage(host, call, fact);
        (host === this.host ? this.known : this.elsewhereKnown).add(fact);
      }
    }
    this.#wait(2);
  }

  async #endInPage(host, call, { reply, isRead }) {
    await host.update(call, (before) =>
      reply ? headed(before, reply, host.now) : withNoReply(before, host.now, "lost"),
    );
    if (isRead) await host.update(call, (before) => bodied(before, reply));
  }

  #paidRoutes = (provider, count, size) =>
    Array.from({ length: count }, () => PAID[provider](size, `q${++this.#count}-`));

  #paidCalls = (key, by, count, size = 0, isLost = false) =>
    this.#exchange(key, by, this.#paidRoutes(this.world.customerOf(key).provider, count, size), { isLost });

  /** Undefined if it was refused. */
  async #startJob(key, by, routes) {
    const [start] = await this.#exchange(key, by, [routes.start]);
    if (start.status !== 200 && start.status !== 202) return undefined;
    start.starts = { start, routes, polls: [], endings: [] };
    return start.starts;
  }

  async #poll(job, polls) {
    const { key, by, json } = job.start;
    for (let count = 0; count < polls; count++) {
      const [poll] = await this.#exchange(key, by, [[job.routes.poll(json)]], { job });
      job.polls.push(poll);
      if (hasEnded(poll.json)) job.endings.push(poll);
    }
  }

  async #read(key, customer) {
    const [at, from] = [this.world.now, this.host.now];
    this.#wait(1);
    const { json } = await this.world.answer(
      customer,
      customer.account.request(USAGE[customer.provider], undefined, key),
    );
    const takenAt = this.world.now;
    this.#wait(LATENCY_MS);
    await this.host.reading({ provider: customer.provider, key }, json, { from, to: this.host.now });
    const lagMs = LAG_MS[customer.provider] ?? 0;
    this.known.add({
      kind: "reading",
      key,
      customer,
      at,
      takenAt,
      to: this.world.now,
      lagMs,
      renewsAt: Date.parse(json.data?.billingPeriodEnd) || undefined,
      renewedAt: customer.renewedAt,
      balance: balanceIn(json),
    });
  }

  async #type(key, customer, slipBy) {
    const account = await this.accountOf(key);
    if (!account) return;
    const balance = Math.round(customer.account.balance * slipBy);
    const [last] = account.typedBalances;
    const isReplaced = (fact) => fact.id === last?.id && this.host.now - Date.parse(last.at) < 5 * MINUTE;
    for (const fact of [...this.known].filter((each) => each.kind === "typed" && isReplaced(each)))
      this.removed.add(fact);
    await this.host.send({ type: "set-balance", account: account.id, credits: balance });
    const { id } = (await this.accountOf(key)).typedBalances[0];
    const owner = customer.keys.find((each) => keyId({ provider: customer.provider, key: each }) === account.id);
    const isSlip = balance !== customer.account.balance || !owner;
    const leadKey = keyEndingIn(customer.provider, account.keyHints[0]);
    const [{ plan }, { renewedAt }] = [customer.account.terms, customer];
    const slip = { isSlip, tooLowBy: Math.max(0, customer.account.balance - balance) };
    this.known.add({
      kind: "typed",
      id,
      key: leadKey,
      customer,
      at: this.world.now,
      balance,
      ...slip,
      plan,
      renewedAt,
    });
  }

  async #tellPlan(customer) {
    for (const key of customer.keys) {
      const account = await this.accountOf(key);
      if (account)
        await this.host.send({
          type: "set-plan",
          account: account.id,
          plan: customer.account.terms.plan,
          corrected: false,
        });
    }
    this.#wait(5);
  }

  /** Erasing forgets what was not to be counted, so a relay that is paired again tells it all. */
  async #deliver({ twice = false, newestFirst = false } = {}) {
    if (newestFirst) this.journal.push(...this.journal.splice(this.#everDelivered).reverse());
    const entries = this.journal.slice(this.delivered);
    for (const { fact } of entries) if (!fact.isUnwatched || fact.at < this.past.erasedAt) this.known.add(fact);
    const page = { cursor: this.journal.length, calls: entries.map(({ call }) => call) };
    for (const each of twice ? [page, page] : [page])
      await this.host.takeJournal({ journal: "journal", ...each, providers: [ACME_DEFINITION, "firecrawl"] });
    this.#everDelivered = this.journal.length;
    this.delivered = this.journal.length;
  }

  #forget(isLost) {
    for (const fact of [...this.known].filter(isLost)) {
      this.known.delete(fact);
      this.removed.delete(fact);
      this.past.losses.add(fact.customer);
      const id = keyId({ provider: fact.customer.provider, key: fact.key });
      this.past.alertsBeforeDeletion.set(id, this.host.alerts.length);
    }
  }

  async #erase() {
    await this.host.send({ type: "erase" });
    [this.delivered, this.past.erasedAt] = [0, this.world.now];
    this.#forget(() => true);
  }

  async #restore({ text, facts, removed, delivered }, withSettings?) {
    this.past.mixedClocks ||= this.past.dateErrorMs > 0;
    const dayOf = ({ key, by, at }) => `${key} ${by === "worker" ? "page" : by} ${Math.floor(at / DAY)}`;
    const isAged = ({ at }) => this.past.wereFewKept || this.world.now - at > 29 * DAY;
    const onlyHere = new Set([...this.known].filter((fact) => !facts.has(fact) && isAged(fact)).map(dayOf));
    this.past.partialCopies ||= [...facts].some((fact) => !this.known.has(fact) && onlyHere.has(dayOf(fact)));
    await this.host.restore(text, withSettings);
    this.past.restoredAt = this.world.now;
    for (const fact of facts) this.known.add(fact);
    for (const fact of removed) this.removed.add(fact);
    this.delivered = Math.max(this.delivered, delivered);
  }

  async #merge(account, into) {
    const { error } = await this.host.attempt({ type: "merge", account: account.id, into: into.id });
    const customers = new Set(keysOf([account, into]).map(this.world.customerOf));
    if (!error && customers.size > 1) this.past.wrongMerges.add(account.provider);
    return error;
  }

  /** A page begins calls with no wait for their replies, for as long as its site is not blocked. Gives how many it began. */
  async #loopInPage(key, most) {
    const customer = this.world.customerOf(key);
    const open = [];
    while (open.length < most && !(await this.accountOf(key)).stoppedSites.includes("shop.test")) {
      const [asked] = this.#ask(key, "page", this.#paidRoutes(customer.provider, 1, 0));
      await this.host.record(Object.assign(asked.call, { startedAt: this.host.now }));
      open.push(asked);
    }
    if (open.length > 0) await this.#send(open, open[0].fact);
    return open.map(({ fact }) => fact);
  }

  /** Typed balances that the main computer knows to have been removed. */
  removed = new Set();

  #steps = {
    calls: async ({ key, by, count, size, overlap, isLost }) => {
      if (overlap) await this.#paidCalls(key, by, count, size, isLost);
      else for (let sent = 0; sent < count; sent++) await this.#paidCalls(key, by, 1, size, isLost);
    },
    turns: async ({ key, count }, { provider }) => {
      const keys = [key, this.#current(KEYS[provider][Number(key.at(-1)) % 3])];
      for (let turn = 0; turn < 2 * count; turn++) await this.#paidCalls(keys[turn % 2], "page", 1);
    },
    /** A page calls the user's own server, which adds its key and sends each call on through the relay. */
    "own server": async ({ count, size, isRead, lateMs }, { provider }) => {
      const [key, base, { host }] = [this.#current(KEYS[provider][0]), `https://shop.test/${provider}`, this];
      await host.send({ type: "add-address", provider, base });
      const routes = this.#paidRoutes(provider, count, size);
      const pages = routes.map(([path, body]) => {
        const request = { ...this.world.customerOf(key).account.request(path, body), url: base + path, headers: {} };
        return sentAs(request, host.now, "shop.test", { ...providerById(provider), addresses: [base] });
      });
      for (const call of pages) await host.record(call);
      for (const [index, { reply }] of (await this.#exchange(key, "script", routes)).entries()) {
        if (reply) await this.#endInPage(host, pages[index], { reply, isRead });
        else await host.apply({ type: "never-sent", callId: pages[index].id });
      }
      await host.tidy();
      this.#wait(lateMs);
      await this.#deliver();
      this.#wait(ID_WAIT_MS);
    },
    "unseen spend": ({ credits }, customer) => this.world.spendUnseen(customer, credits),
    drain: ({ leaving }, customer) => this.world.spendUnseen(customer, Math.max(0, customer.account.balance - leaving)),
    "top-up": ({ credits }, customer) => customer.provider === "scout" || this.world.topUp(customer, credits),
    job: async ({ key, by, polls, across }, customer) => {
      if (!JOBS[customer.provider]) return;
      if (across) this.#waitFor(across, customer, -10 * MINUTE);
      const job = await this.#startJob(key, by, JOBS[customer.provider]);
      if (!job) return;
      this.jobs.push(job);
      if (across) this.#wait(20 * MINUTE);
      await this.#poll(job, polls);
    },
    poll: async ({ polls }) => {
      const job = this.jobs.at(-1);
      if (!job) return;
      const { now } = this.world;
      const lastReply = job.polls.at(-1) ?? job.start;
      const wasLeftAtWork = job.endings.length === 0 && now - lastReply.at > DAY - MINUTE;
      if (exempt("a job that works for days", wasLeftAtWork || now - job.start.at > 2 * DAY)) return;
      await this.#poll(job, polls);
    },
    /** Its work is done within the hour. With no polls, a webhook delivers it, and only readings show its cost. */
    "priced job": async ({ key, by, urls, polls }, customer) => {
      await this.#read(key, customer);
      const job = await this.#startJob(key, by, batchOf(urls));
      if (!job) return;
      const finish = [...customer.account.runningJobs].at(-1);
      await this.#poll(job, polls);
      this.#wait(10 * MINUTE);
      await this.#read(key, customer);
      this.#wait(10 * MINUTE);
      await this.world.billing(customer, job.start, finish);
      this.#wait(10 * MINUTE);
      await this.#read(key, customer);
    },
    "wait for": ({ edge, lateMs }) => this.#waitFor(edge, this.world.customerOf(KEYS.firecrawl[0]), lateMs),
    /** The same spend at the same hour of each day, with a look at the balance, and then days with neither. */
    routine: async ({ key, days, credits, isSeen, daysOff }, customer) => {
      if (!this.#hasTimeFor((days + daysOff + 1) * DAY)) return;
      const costing = isSeen && COSTING[customer.provider];
      await this.#paidCalls(key, "page", 1);
      const from = this.world.now;
      for (let day = 0; day < days; day++) {
        this.#wait(DAY - HOUR);
        if (costing) await this.#exchange(key, "page", [costing(credits, `q${++this.#count}-`)]);
        else this.world.spendUnseen(customer, credits);
        this.#wait(HOUR);
        await this.#steps.balance({ key, slipBy: 1 }, customer);
      }
      this.routine = { key, from, days, credits };
      this.#wait(daysOff * DAY + 5);
    },
    /** The old key is revoked, and the new one makes a call. Where keys can be tracked, each is in its turn. */
    rotate: async ({ key }, { provider }) => {
      if (!KEYS[provider].includes(key)) return;
      const wasTracked = provider in USAGE && (await this.accountOf(key));
      const track = (each, tracking) =>
        wasTracked &&
        this.host.apply({
          type: "tracking",
          keyId: keyId({ provider, key: each }),
          tracking: { triedAt: this.host.now, failures: 0, ...tracking },
        });
      await track(key, { error: "The key was refused." });
      this.retired.add(key);
      this.#wait(MINUTE);
      await this.#paidCalls(rotated(key), "page", 1);
      await track(rotated(key), { secret: "sealed" });
      assert.notEqual((await this.accountOf(key))?.status.kind, "tracking-stopped", "a rotated key still warns");
    },
    "wrong plan": async ({ key, plan }, customer) => {
      const account = customer.provider === "scout" && (await this.accountOf(key));
      if (!account) return;
      await this.#tellPlan(customer);
      await this.host.send({ type: "set-plan", account: account.id, plan, corrected: false });
      this.#wait(5);
      await this.#type(key, customer, 1);
      this.#wait(5);
      await this.host.send({
        type: "set-plan",
        account: account.id,
        plan: customer.account.terms.plan,
        corrected: true,
      });
    },
    balance: ({ key, slipBy }, customer) => {
      if (customer.provider === "acme") return this.#exchange(key, "page", [["/status/1"]]);
      return customer.provider === "scout" ? this.#type(key, customer, slipBy) : this.#read(key, customer);
    },
    "remove slips": async () => {
      for (const fact of this.known) {
        if (!fact.isSlip || this.removed.has(fact)) continue;
        await this.host.send({
          type: "remove-balance",
          account: (await this.accountOf(fact.key)).id,
          balance: fact.id,
        });
        this.removed.add(fact);
      }
    },
    plan: async ({ plan }, customer) => {
      if (customer.provider !== "scout") return;
      await this.#tellPlan(customer);
      if (exempt("a move to a plan with no overage", plan === "free")) return;
      customer.account.changePlan(plan);
      customer.planChanges.push(this.world.now);
      await this.#tellPlan(customer);
    },
    merge: async ({ key, other }, customer) => {
      const intoKey = this.#current(KEYS[customer.provider][other]);
      const [account, into] = [await this.accountOf(key), await this.accountOf(intoKey)];
      if (!account || !into || account.id === into.id) return;
      await this.#merge(account, into);
    },
    /** The user answers the account's question truly. */
    answer: async ({ key }, customer) => {
      const account = await this.accountOf(key);
      const other = (await this.host.reports()).find(({ id }) => id === account?.mayShareWith[0]);
      if (other?.kind !== "key") return;
      if (keysOf([other]).some((each) => customer.keys.includes(each)))
        assert.equal(await this.#merge(account, other), undefined);
      else await this.host.send({ type: "keep-apart", account: account.id, other: other.id });
      assert(!(await this.accountOf(key)).mayShareWith.includes(other.id), "an answered question is asked again");
    },
    /** A script that nothing watches takes turns between two customers' keys, as key rotation does. */
    "drain evenly": async ({ credits, count }, { provider }) => {
      const keys = [KEYS[provider][0], KEYS[provider][3]].map(this.#current);
      for (let turn = 0; turn < 2 * count; turn++) {
        this.world.spendUnseen(this.world.customerOf(keys[turn % 2]), credits);
        this.#wait(MINUTE);
        await this.#paidCalls(keys[turn % 2], "page", 1);
      }
    },
    /** A page loops under a budget with this much room. Then scripts do, that day or with the browser closed the next. */
    budget: async ({ key, credits, ofPages, isNextDay }, customer) => {
      this.#waitFor("midnight", customer, MINUTE);
      await this.#paidCalls(key, "page", 1);
      await this.#deliver();
      const { id, spentToday } = await this.accountOf(key);
      const dailyBudget = spentToday + credits;
      await this.host.send({ type: "update-account", account: id, dailyBudget, stopAtBudget: true });
      const listed = (facts) => sum(facts, ({ listPrice }) => listPrice);
      const begun = await this.#loopInPage(key, ofPages);
      assert(listed(begun.slice(1)) < credits, `a page began calls for ${listed(begun)} with room for ${credits}`);

      const card = await this.accountOf(key);
      this.guard.takeBudgets(await budgetsToTell(this.host.engine, "journal", this.host.now));
      const dayBefore = this.world.now;
      if (isNextDay) this.#waitFor("midnight", customer, MINUTE);
      const room = Math.max(0, dailyBudget - (this.world.now > dayBefore ? 0 : card.spentToday));
      const ofScripts = await this.#paidCalls(key, "script", 8);
      const billed = sum(customer.spends.filter(({ fact }) => ofScripts.includes(fact)));
      assert(billed <= room, `scripts were billed ${billed} with room for ${room}`);
      const refused = ofScripts.find(({ refusal }) => refusal?.cap.per === "budget");
      // The hold of a job from before midnight is charged to the new day.
      const mayHoldJob = this.journal.some(({ fact }) => fact.starts && this.world.now - fact.at < 3 * DAY);
      if (refused && !mayHoldJob)
        assert(billed + refused.listPrice > room, `a script was refused with ${billed} of ${room} billed`);
      this.guard.takeBudgets([]);
      await this.host.send({ type: "update-account", account: id, dailyBudget: null, stopAtBudget: false });
    },
    "undo merge": async ({ key }) => {
      const account = await this.accountOf(key);
      const merged = account?.keys.find(({ mergedInto }) => mergedInto);
      if (merged) await this.host.send({ type: "undo-merge", keyId: merged.id });
    },
    guard: (step, { provider }) => this.guard.set({ ...step, provider }),
    "kill relay": () => this.guard.restart(),
    /** Stands for a flood, in which single calls age out by their number. */
    "few calls kept": ({ maxCalls }) => {
      this.past.wereFewKept = true;
      this.host.options = { maxCalls };
      return this.host.restart();
    },
    /** What scripts do meanwhile is not to be counted, however late it comes. */
    "look away": async ({ key, site }) => {
      const turn = (isOff) =>
        this.host.send(
          site ? { type: "ignore-site", site, ignored: isOff } : { type: "update-settings", paused: isOff },
        );
      if (site) await this.#deliver();
      await turn(true);
      this.#wait(5);
      for (const fact of await this.#paidCalls(key, "script", 2)) fact.isUnwatched = true;
      this.#wait(5);
      await turn(false);
    },
    restart: () => this.host.restart(),
    deliver: (step) => this.#deliver(step),
    /** The clock goes wrong, calls are made, the engine tidies up, and the clock is put right. */
    clock: async ({ key, byMs }) => {
      await this.#deliver();
      for (const skewMs of [byMs, 0]) {
        this.skewMs = skewMs;
        this.#wait(MINUTE);
        await this.#paidCalls(key, "page", 1);
        await this.host.tidy();
        await this.host.reports();
        await this.host.restart();
      }
      this.past.aheadMs = Math.max(this.past.aheadMs, byMs);
      this.past.dateErrorMs += 2 * (Math.max(0, -byMs) + MINUTE);
    },
    backup: async () => {
      const { known, removed, delivered } = this;
      this.backups.push({
        text: await this.host.backup(),
        facts: new Set(known),
        removed: new Set(removed),
        delivered,
      });
    },
    restore: async ({ which }) => this.backups.length > 0 && this.#restore(this.backups[which % this.backups.length]),
    "restore other computer": async () => {
      await this.other.tidy();
      await this.#restore({ text: await this.other.backup(), facts: this.elsewhereKnown, removed: [], delivered: 0 });
    },
    delete: async ({ key, everything }) => {
      const account = await this.accountOf(key);
      if (!account) return;
      if (everything) {
        await this.#erase();
        await addProviders(this.host);
      } else {
        await this.host.send({ type: "delete-account", account: account.id });
        this.#forget((fact) => account.keyHints.includes(fact.key.slice(-4)));
      }
    },
    /** A restore after the erasing brings back all that the user had set up, whether pairing comes before it or after. */
    "start over": async ({ order }) => {
      const setUp = async () => {
        const { providers, settings } = await this.host.engine.watching();
        const byId = providers.map(({ id, isOff, addresses }) => [id, { isOff, addresses }]);
        return { providers: Object.fromEntries(byId), settings };
      };
      const before = await setUp();
      await this.#steps.backup();
      for (const act of order) {
        this.#wait(MINUTE);
        if (act === "erase") await this.#erase();
        if (act === "pair") await this.#deliver();
        if (act === "restore") await this.#restore(this.backups.at(-1), true);
        await this.host.tidy();
      }
      if (order.indexOf("restore") < order.indexOf("erase")) await addProviders(this.host);
      else assert.deepEqual(await setUp(), before, "what was set up before the erasing");
    },
  };
}
