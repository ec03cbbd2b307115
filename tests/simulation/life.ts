import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { ID_WAIT_MS } from "../../src/engine/changes/addresses";
import { withNoReply } from "../../src/engine/records/outcome";
import { bodied, Host, headed, keyId, providerById, sentAs } from "../unit/support/host";
import { exempt } from "./exemptions";
import { LifeGuard } from "./life-guard";
import { KEYS } from "./steps";
import { monthStart, World } from "./world";

const [MINUTE, DAY] = [60_000, 86_400_000];
const BORN_AT = Date.parse("2027-01-27T21:00:00Z");
/** A little under the time for which totals are kept, so that all of a life can be judged. */
const LONGEST_MS = 396 * DAY;
const LATENCY_MS = 40;

const ADD_ACME = { type: "add-provider", definition: ACME_DEFINITION };

const many = (count, name) => Array.from({ length: count }, (_, index) => `${name}${index}`);
const PAID = {
  scout: (size, name) => ["/search", { queries: many([1, 3, 40, 600][size], name) }],
  webscrape: (size) => [size > 1 ? "/smartscraper" : "/scrape", { stealth: size % 2 === 1 }],
  serpex: (size, name) => ["/search", { q: name, include_content: size > 1, content_results: size > 2 ? 10 : 5 }],
  acme: (size, name) => ["/search", { queries: many([1, 2, 5, 20][size], name) }],
};
const JOBS = {
  scout: { start: "/task", poll: ({ task_id }) => `/tasks/${task_id}` },
  webscrape: { start: "/smartbrowse/recipes/shop/run", poll: ({ data }) => `/smartbrowse/runs/${data.run_id}` },
};
const USAGE = { webscrape: "/smartbrowse/usage", serpex: "/usage" };

const balanceIn = (json) =>
  json.credits_remaining ?? json.error?.details?.balance ?? json.credits?.balance ?? json.remainingCredits;
const hasEnded = (json) => ["completed", "failed"].includes(json.data?.run_status ?? json.status);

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
  };
  /** By key: how many alerts there had been when it was last fine, and the keys that it has been shown with. */
  fineAfter = new Map();
  everPooled = new Map();
  #count = 0;

  static async begin() {
    const life = new Life();
    [life.host, life.other] = [await Host.open(BORN_AT), await Host.open(BORN_AT)];
    for (const host of [life.host, life.other]) await host.send(ADD_ACME);
    return life;
  }

  async play(step) {
    this.#wait(this.world.now + step.afterMs - BORN_AT < LONGEST_MS ? step.afterMs : MINUTE);
    await this.#steps[step.kind](step, step.key && this.world.customerOf(step.key));
    await this.host.tidy();
    this.#wait(5);
  }

  accountOf = async (key) => this.host.report({ provider: this.world.customerOf(key).provider, key });

  #wait(ms) {
    // No call straddles the end of a month, when nothing could say which month it was billed to.
    const end = this.world.now + ms;
    this.world.wait(ms > 1_000 && monthStart(end, 1) - end < MINUTE ? ms + MINUTE : ms);
    this.host.now = this.world.now + this.skewMs;
    this.other.now = this.world.now;
  }

  /** Asks for the requests together. A call that the guard refused gets no `to`. */
  async #exchange(key, by, routes, { job = undefined, isLost = false } = {}) {
    const customer = this.world.customerOf(key);
    const isRead = by !== "worker" && !isLost;
    const asked = routes.map(([path, body]) => {
      const request = customer.account.request(path, body, key);
      const call = sentAs(request, 0, by === "script" ? "nightly" : "shop.test");
      return { request, call, fact: { kind: "call", id: call.id, key, customer, by, job, isLost, isRead } };
    });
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

  async #poll(job, polls) {
    const { key, by, customer, json } = job.start;
    for (let count = 0; count < polls; count++) {
      const [poll] = await this.#exchange(key, by, [[JOBS[customer.provider].poll(json)]], { job });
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
    const lagMs = customer.provider === "serpex" ? 90_000 : 0;
    this.known.add({
      kind: "reading",
      key,
      customer,
      at,
      takenAt,
      to: this.world.now,
      lagMs,
      balance: balanceIn(json),
    });
  }

  async #type(key, customer, slipBy) {
    const account = await this.accountOf(key);
    if (!account) return;
    const balance = Math.round(customer.account.balance * slipBy);
    await this.host.send({ type: "set-balance", account: account.id, credits: balance });
    const { id } = (await this.accountOf(key)).typedBalances[0];
    const owner = customer.keys.find((each) => keyId({ provider: customer.provider, key: each }) === account.id);
    const isSlip = balance !== customer.account.balance || !owner;
    const leadKey = KEYS[customer.provider].find((each) => each.endsWith(account.keyHints[0]));
    this.known.add({ kind: "typed", id, key: leadKey, customer, at: this.world.now, balance, isSlip });
  }

  async #tellPlan(customer) {
    for (const key of customer.keys) {
      const account = await this.accountOf(key);
      if (account) await this.host.send({ type: "set-plan", account: account.id, plan: customer.account.terms.plan });
    }
    this.#wait(5);
  }

  async #deliver({ twice = false, newestFirst = false } = {}) {
    const isLeftOut = ({ fact }) => exempt("a pause that was erased", fact.isUnwatched && fact.at < this.past.erasedAt);
    const entries = this.journal.slice(this.delivered).filter((entry) => !isLeftOut(entry));
    const calls = entries.map(({ call }) => call);
    const page = { journal: "journal", cursor: this.journal.length, calls: newestFirst ? calls.reverse() : calls };
    for (const _ of twice ? [1, 2] : [1]) await this.host.takeJournal(page);
    for (const { fact } of entries) if (!fact.isUnwatched) this.known.add(fact);
    this.delivered = this.journal.length;
  }

  async #restore({ text, facts, removed, delivered }) {
    this.past.mixedClocks ||= this.past.dateErrorMs > 0;
    const dayOf = ({ key, by, at }) => `${key} ${by === "worker" ? "page" : by} ${Math.floor(at / DAY)}`;
    const isAged = ({ at }) => this.past.wereFewKept || this.world.now - at > 29 * DAY;
    const onlyHere = new Set([...this.known].filter((fact) => !facts.has(fact) && isAged(fact)).map(dayOf));
    this.past.partialCopies ||= [...facts].some((fact) => !this.known.has(fact) && onlyHere.has(dayOf(fact)));
    await this.host.restore(text);
    for (const fact of facts) this.known.add(fact);
    for (const fact of removed) this.removed.add(fact);
    this.delivered = Math.max(this.delivered, delivered);
  }

  /** Typed balances that the main computer knows to have been removed. */
  removed = new Set();

  #steps = {
    calls: async ({ key, by, count, size, overlap, isLost }) => {
      if (overlap) await this.#paidCalls(key, by, count, size, isLost);
      else for (let sent = 0; sent < count; sent++) await this.#paidCalls(key, by, 1, size, isLost);
    },
    turns: async ({ key, count }, { provider }) => {
      const keys = [key, KEYS[provider][(KEYS[provider].indexOf(key) + 1) % 3]];
      for (let turn = 0; turn < 2 * count; turn++) await this.#paidCalls(keys[turn % 2], "page", 1);
    },
    /** A page calls the user's own server, which adds its key and sends each call on through the relay. */
    "own server": async ({ count, size, isRead, lateMs }, { provider }) => {
      const [[key], base, { host }] = [KEYS[provider], `https://shop.test/${provider}`, this];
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
    job: async ({ key, by, polls }, { provider }) => {
      if (!JOBS[provider]) return;
      const [start] = await this.#exchange(key, by, [[JOBS[provider].start, {}]]);
      if (start.status !== 200 && start.status !== 202) return;
      start.starts = { start, endings: [] };
      this.jobs.push(start.starts);
      await this.#poll(start.starts, polls);
    },
    poll: async ({ polls }) => {
      const job = this.jobs.at(-1);
      // The simulator's jobs work only when polled, and no real one would still be working days later.
      const isRecent = job && this.world.now - job.start.at < 2 * DAY;
      if (isRecent && monthStart(job.start.at) === monthStart(this.world.now)) await this.#poll(job, polls);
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
      // No provider moves a customer to a plan that cannot bill what was spent already.
      if (plan === "free") return;
      customer.account.changePlan(plan);
      customer.planChanges.push(this.world.now);
      await this.#tellPlan(customer);
    },
    merge: async ({ key, other }, customer) => {
      const intoKey = KEYS[customer.provider][other];
      const [account, into] = [await this.accountOf(key), await this.accountOf(intoKey)];
      if (!account || !into || account.id === into.id) return;
      const { error } = await this.host.attempt({ type: "merge", account: account.id, into: into.id });
      const hints = [...account.keyHints, ...into.keyHints].join();
      if (!error && /a\d/.test(hints) && /b\d/.test(hints)) this.past.wrongMerges.add(customer.provider);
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
      await this.host.send(everything ? { type: "erase" } : { type: "delete-account", account: account.id });
      if (everything) {
        [this.delivered, this.past.erasedAt] = [0, this.world.now];
        await this.host.send(ADD_ACME);
      }
      const isLost = (fact) => everything || account.keyHints.includes(fact.key.slice(-4));
      for (const fact of [...this.known].filter(isLost)) {
        this.known.delete(fact);
        this.removed.delete(fact);
        this.past.losses.add(fact.customer);
      }
    },
  };
}
