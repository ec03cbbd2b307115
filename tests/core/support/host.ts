import assert from "node:assert/strict";
import { MemoryStorage } from "../../../sandbox/memory-storage";
import { seededRandom } from "../../../sandbox/simulated-use";
import { ACME_DEFINITION } from "../../../sandbox/simulators/acme";
import { Engine } from "../../../src/core/engine/engine";
import { readBackup, writeBackup } from "../../../src/core/formats/backup";
import { totalsCsv } from "../../../src/core/formats/csv";
import { eventOf } from "../../../src/core/formats/user-events";
import { breakDown, spendByProvider } from "../../../src/core/insights/breakdown";
import { keyIdsOf } from "../../../src/core/insights/history";
import { historyStart, resolveRange } from "../../../src/core/insights/range";
import { summarize } from "../../../src/core/insights/summary";
import { withBody, withHead } from "../../../src/core/metering/finish-call";
import { keyIdOf } from "../../../src/core/metering/key-id";
import { startCall } from "../../../src/core/metering/start-call";
import { providersOf } from "../../../src/core/providers/added";
import { pickFields, readFields } from "../../../src/core/providers/fields";
import { apiBase, keyHintOf, providerForUrl } from "../../../src/core/providers/requests";
import { SHIPPED } from "../../../src/core/providers/shipped";
import { creditsDatedWith } from "../../../src/core/records/job-cost";
import { POINTS } from "../../../src/core/records/packed";
import { UserError } from "../../../src/core/utilities/errors";
import { creditsOf } from "../../../src/core/utilities/lists";
import { DAY_MS } from "../../../src/core/utilities/time";
import { boundOf } from "../../../src/core/words/account";
import { filterCalls } from "../../../src/extension/ui/dashboard/insights/call-filter";

/** Tuesday morning in Auckland, where the unit tests run. */
export const START = Date.parse("2027-01-11T20:00:00Z");

export const SCOUT = { provider: "scout", key: "sk_scout_aaaa", path: "/search" };
export const WEBSCRAPE = { provider: "webscrape", key: "wsg_live_bbbb", path: "/scrape" };
export const SERPEX = { provider: "serpex", key: "sk_serpex_cccc", path: "/search" };

const everyProvider = providersOf(SHIPPED, {
  providers: [...SHIPPED.presets.map(({ id }) => id), ACME_DEFINITION].map((addition) => ({
    addition,
    isWatched: true,
  })),
  addresses: [],
});

export const providerById = (id) => everyProvider.find((provider) => provider.id === id);

const PAID_REPLIES = {
  scout: (credits) => ({ credits }),
  webscrape: (credits, left) => ({ credits_used: credits, credits_remaining: left }),
  serpex: (credits) => ({ metadata: { credits_used: credits } }),
};

export const paid = ({ provider }, credits, left?) => ({ json: PAID_REPLIES[provider](credits, left) });

export const keyId = ({ provider, key }) => keyIdOf(provider, key);

let ids = 0;
const requests = new Map();

/** The call for a request as `fetch` takes it. */
export function sentAs({ url, method, headers, body }, at, site, provider = providerForUrl(everyProvider, url)) {
  const request = { id: `call-${++ids}`, method, url, headers: Object.entries(headers), at, site };
  const call = startCall(
    provider,
    { ...request, isRelayed: site === "nightly", body: body && new TextEncoder().encode(body) },
    "salt",
  );
  requests.set(call?.id, { method, url });
  return call;
}

export function sent({ provider, key, path, method = "POST", options = {}, site = "shop.test" }, at = START) {
  const url = apiBase(providerById(provider)) + path;
  const headers = { [providerById(provider).keyPlaces[0].header]: key };
  return sentAs({ url, method, headers, body: method === "GET" ? undefined : JSON.stringify(options) }, at, site);
}

export const headed = (call, { status = 200, headers = {} }, at = START, provider = providerById(call.provider)) =>
  withHead(provider, call, { ...requests.get(call.id), status, headers: Object.entries(headers), at });

export function bodied(call, { json, text = JSON.stringify(json) }, provider = providerById(call.provider)) {
  return text === undefined ? call : withBody(provider, call, readFields(text, provider.fields));
}

/** A call as the relay would hand it over. With neither `json` nor `text`, its body is unread. */
export const finished = (request, reply, at = START) => bodied(headed(sent(request, at), reply, at + 100), reply);

const sumOf = (items, of) => items.reduce((total, item) => total + of(item), 0);

/** The engine on a clock that moves only when told, used as the background uses it. */
export class Host {
  storage = new MemoryStorage();
  /** Every alert so far. */
  alerts = [];
  nextAt = Number.POSITIVE_INFINITY;
  engine;
  #cursor = 0;

  /** `options` replace the engine's surroundings. */
  constructor(
    public now: number,
    public options = {},
  ) {}

  static open = (at = START, options?) => new Host(at, options).restart();

  /** As after the background slept: nothing is left but what was stored. */
  async restart() {
    await this.engine?.save();
    const surroundings = { storage: this.storage, shipped: SHIPPED, version: "test" };
    this.engine = new Engine({ ...surroundings, now: () => this.now, newId: () => `id-${++ids}`, ...this.options });
    return this;
  }

  apply = (event) => this.engine.apply(event);

  send = async (message) => this.apply(eventOf(message, this.now));

  /** Gives a refusal as the background would. */
  attempt = (message) =>
    this.send(message).then(
      () => ({}),
      (error) => (error instanceof UserError ? { error: error.message } : Promise.reject(error)),
    );

  edit = (request, changes) => this.send({ type: "update-account", account: keyId(request), ...changes });

  choosePlan(request, plan, yearly?) {
    this.now += 10;
    return this.send({ type: "set-plan", account: keyId(request), plan, yearly });
  }

  merge = (source, target) => this.send({ type: "merge", account: keyId(source), into: keyId(target) });

  type(request, credits) {
    this.now += 10;
    return this.send({ type: "set-balance", account: keyId(request), credits });
  }

  async record(call) {
    await this.apply({ type: "call", call });
    return call;
  }

  begin(request) {
    this.now += 10;
    return this.record(sent(request, this.now));
  }

  update = async ({ id }, next) => this.record(next(await this.engine.call(id)));

  async reply(call, reply, provider?) {
    this.now += 10;
    const answered = await this.update(call, (before) => headed(before, reply, this.now, provider));
    return (reply.json ?? reply.text) === undefined
      ? answered
      : this.update(call, (before) => bodied(before, reply, provider));
  }

  call = async (request, reply) => this.reply(await this.begin(request), reply);

  spend = (request, credits, left?) => this.call(request, paid(request, credits, left));

  takeJournal = (page) => this.apply({ type: "journal-page", page });

  relay = (request, reply, at = this.now) =>
    this.takeJournal({ journal: "journal", cursor: ++this.#cursor, calls: [finished(request, reply, at)] });

  usage = ({ provider, key }, facts, span) =>
    this.apply({
      type: "reading",
      reply: { provider, keyId: keyIdOf(provider, key), keyHint: keyHintOf(key), ...span, facts },
    });

  /** A tracked key's usage reply. */
  reading(request, json, span) {
    const provider = providerById(request.provider);
    return this.usage(
      request,
      provider.readBody(pickFields(json, provider.fields), `GET ${provider.usage.path}`),
      span,
    );
  }

  read(request, balance, organizationId?) {
    this.now += 20;
    return this.usage(request, { balance, organizationId }, { from: this.now - 10, to: this.now });
  }

  tidy = () => this.apply({ type: "tidy" });

  /** Shows every alert that is due, as the background does after each report. */
  async figures() {
    const { figures, alerts } = await this.engine.report();
    this.alerts.push(...alerts.due);
    this.nextAt = alerts.nextAt;
    await this.apply({ type: "told", notes: [...alerts.notes, ...alerts.due.flatMap(({ notes }) => notes)] });
    return figures;
  }

  reports = async () => (await this.figures()).accounts;

  report = async (request) => (await this.reports()).find(({ keys }) => keys.some(({ id }) => id === keyId(request)));

  async alertKinds() {
    await this.reports();
    return this.alerts.map(({ kind }) => kind);
  }

  backup = async () => writeBackup(await this.engine.facts(), this.now);

  restore = async (text, withSettings?) => this.engine.restore(await readBackup(text, SHIPPED.builtIn), withSettings);

  csv = async () => totalsCsv(await this.reports(), await this.engine.history());

  /** All that is stored, by table. */
  async stored() {
    await this.engine.save();
    return Object.fromEntries(Object.entries(this.storage.tables).map(([table, rows]) => [table, [...rows.values()]]));
  }

  async topUps() {
    const { balances } = await this.engine.history();
    return balances.flatMap(({ points }) => POINTS.unpack(points).flatMap(({ topUp }) => topUp || []));
  }

  /** What the dashboard and the CSV show of each account's period. */
  async views() {
    const { accounts, history: changes } = await this.figures();
    const stored = await this.engine.history();
    const history = { ...stored, gaps: changes.gaps };
    const [header, ...rows] = totalsCsv(accounts, stored)
      .trim()
      .split("\r\n")
      .map((line) => line.split(","));
    const added = (some) =>
      Object.fromEntries(
        ["calls", "reported", "estimated", "elsewhere", "maybe_shared"].map((name) => [
          name,
          sumOf(some, (row) => Number(row[header.indexOf(name)])),
        ]),
      );
    const isRowOf = ({ provider, label }, row) => row[1] === provider && row[2] === label;
    const { calls } = await this.stored();
    return {
      /** The sum over these accounts of one provider, for as far back as there is history. */
      over: (some) => {
        const range = { from: historyStart(this.now), to: this.now + DAY_MS };
        const [{ summary, total }] = spendByProvider(
          history,
          some,
          { ...range, before: { from: range.from, to: range.from } },
          this.now,
        );
        return {
          tile: `${boundOf(total)}${creditsOf(total.sums)}`,
          credits: creditsOf(total.sums),
          chart: sumOf(summary.series, (sums) => (sums ? creditsOf(sums) : 0)),
          csv: creditsOf(added(rows.filter((row) => some.some((account) => isRowOf(account, row))))),
        };
      },
      of: (account) => {
        const range = resolveRange({ range: account.period }, this.now);
        const { series, lines } = summarize(history, [account], range, this.now);
        const credits = (all) => sumOf(all, (sums) => (sums ? creditsOf(sums) : 0));
        const own = rows.filter((row) => isRowOf(account, row));
        const log = filterCalls(calls, keyIdsOf([account]), range, {});
        return {
          chart: credits(series),
          breakdowns: Object.fromEntries(
            ["site", "endpoint", "key"].map((by) => [by, credits(breakDown(lines, by).map(({ sums }) => sums))]),
          ),
          csv: { ever: added(own), period: added(own.filter(([time]) => time >= account.periodStart)) },
          log: { calls: log.length, credits: sumOf(log, creditsDatedWith) },
        };
      },
    };
  }

  /** What the dashboard's tile says of all accounts together. Its chart and the CSV must agree. */
  async total() {
    const { tile, credits, chart, csv } = (await this.views()).over(await this.reports());
    assert.deepEqual({ chart, csv }, { chart: credits, csv: credits });
    return tile;
  }

  /** Another engine, on those of the stored rows that pass. */
  async #copy(isKept) {
    const copy = new Host(this.now, this.options);
    for (const [table, rows] of Object.entries(await this.stored())) {
      for (const row of rows) if (isKept(table, row)) copy.storage.tables[table].set(row.id, row);
    }
    return copy;
  }

  /** With every cache gone. */
  async rebuiltReports() {
    const copy = await this.#copy(
      (table, row) => !["stale", "pools", "balances"].includes(table) && (table !== "days" || row.frozen),
    );
    copy.options = { ...this.options, version: "rebuilt" };
    return (await copy.restart()).reports();
  }

  /** With the calls and readings coming one by one in a shuffled order, and reports made in between. */
  async reportsInAnotherOrder(seed) {
    const { calls, readings } = await this.stored();
    const copy = await this.#copy((table, row) => ["profile", "keys", "tracking"].includes(table) || row.frozen);
    const random = seededRandom(seed);
    const facts = [...calls, ...readings].map((fact) => ({ fact, place: random() })).sort((a, b) => a.place - b.place);
    await copy.restart();
    for (const { fact } of facts) {
      const { provider, keyId, startedAt: from, endedAt: to, balance, overage } = fact;
      if (fact.endpoint) await copy.record(fact);
      else
        await copy.apply({
          type: "reading",
          reply: { provider, keyId, keyHint: "", from, to, facts: { balance, overage } },
        });
      if (random() * facts.length < 2) await copy.engine.history();
    }
    return copy.reports();
  }
}
