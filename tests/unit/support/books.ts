import { MemoryStorage } from "../../../sandbox/memory-storage";
import { takeAlerts } from "../../../src/core/alerts/take-alerts";
import { readBackup } from "../../../src/core/backup/backup-file";
import { exportBackup } from "../../../src/core/backup/export";
import { restoreBackup } from "../../../src/core/backup/restore";
import { withBody, withHead } from "../../../src/core/call/finish-call";
import { keyHintOf } from "../../../src/core/call/key-hint";
import { keyIdOf } from "../../../src/core/call/key-id";
import { startCall } from "../../../src/core/call/start-call";
import { setPlan } from "../../../src/core/ledger/account-changes";
import { Ledger } from "../../../src/core/ledger/ledger";
import { recordTypedBalance, recordUsage } from "../../../src/core/ledger/readings";
import { Store } from "../../../src/core/ledger/store";
import { TABLES } from "../../../src/core/records/format";
import { accountReports } from "../../../src/core/report/account-report";
import { readFields } from "../../../src/providers/fields";
import { apiBase, providerById } from "../../../src/providers/registry";

/** Tuesday morning in Auckland, where the unit tests run. */
export const START = Date.parse("2027-01-11T20:00:00Z");

export const SCOUT = { provider: "scout", key: "sk_scout_aaaa", path: "/search" };
export const WEBSCRAPE = { provider: "webscrape", key: "wsg_live_bbbb", path: "/scrape" };
export const SERPEX = { provider: "serpex", key: "sk_serpex_cccc", path: "/search" };

const PAID_REPLIES = {
  scout: (credits) => ({ credits }),
  webscrape: (credits, left) => ({ credits_used: credits, credits_remaining: left }),
  serpex: (credits) => ({ metadata: { credits_used: credits } }),
};

export const paid = ({ provider }, credits, left?) => ({ json: PAID_REPLIES[provider](credits, left) });

export const keyId = ({ provider, key }) => keyIdOf(provider, key);

let ids = 0;

export function sent({ provider, key, path, method = "POST", options = {}, site = "shop.test" }, at = START) {
  const url = apiBase(providerById(provider)) + path;
  const headers = [[providerById(provider).keyHeaders[0], key]];
  const body = method === "GET" ? undefined : new TextEncoder().encode(JSON.stringify(options));
  return startCall({ id: `call-${++ids}`, method, url, headers, body, at, site }, "salt");
}

export const headed = (call, { status = 200, headers = {} }, at = START) =>
  withHead(call, { status, headers: Object.entries(headers), at });

export const bodied = (call, { json, text = JSON.stringify(json) }) =>
  text === undefined ? call : withBody(call, readFields(text, providerById(call.provider).fields));

/** A call as the relay would hand it over. With neither `json` nor `text`, its body is unread. */
export const finished = (request, reply, at = START) => bodied(headed(sent(request, at), reply, at + 100), reply);

/** A ledger on a clock that moves only when told, used as the background uses it. */
export class Books {
  storage = new MemoryStorage();
  /** Every alert so far. */
  alerts = [];
  ledger;

  constructor(public now: number) {}

  static open = (at = START) => new Books(at).restart();

  /** As after the background slept: nothing is left but what was stored. */
  async restart() {
    await this.ledger?.store.save();
    this.ledger = new Ledger(new Store(this.storage), { now: () => this.now, newId: () => `id-${++ids}` });
    await this.run((ledger) => ledger.load());
    return this;
  }

  run = (task) => this.ledger.store.run(() => task(this.ledger));

  /** Does something to the account that holds the request's key. */
  change = (request, task) => this.run((ledger) => task(ledger, ledger.accounts.ofKey(keyId(request))));

  edit = (request, changes) =>
    this.change(request, (ledger, account) => ledger.accounts.save(Object.assign(account, changes)));

  choosePlan = (request, plan) => this.change(request, (ledger, account) => setPlan(ledger, account, plan));

  type(request, credits, isCorrection?) {
    this.now += 10;
    return this.change(request, (ledger, account) => recordTypedBalance(ledger, account, credits, isCorrection));
  }

  send(request) {
    this.now += 10;
    return this.run((ledger) => ledger.record(sent(request, this.now)));
  }

  update = ({ id }, next) =>
    this.run(async (ledger) => {
      const before = await ledger.calls.get(id);
      return ledger.record(next(before), before);
    });

  async reply(call, reply) {
    this.now += 10;
    const answered = await this.update(call, (before) => headed(before, reply, this.now));
    return (reply.json ?? reply.text) === undefined ? answered : this.update(call, (before) => bodied(before, reply));
  }

  call = async (request, reply) => this.reply(await this.send(request), reply);

  spend = (request, credits, left?) => this.call(request, paid(request, credits, left));

  relay = (request, reply, at) =>
    this.run((ledger) => ledger.record({ ...finished(request, reply, at), journal: "journal" }));

  /** A reading of a tracked key's balance. */
  read(request, balance, organizationId?) {
    const span = { from: this.now + 10, to: this.now + 20 };
    this.now = span.to;
    return this.run((ledger) => {
      ledger.accounts.admit(request.provider, keyId(request), keyHintOf(request.key), span.from).key.worked = true;
      return recordUsage(ledger, keyId(request), { balance, organizationId }, span);
    });
  }

  reports = () =>
    this.run(async (ledger) => {
      await ledger.settle();
      const reports = accountReports(ledger, this.now);
      this.alerts.push(...takeAlerts(ledger, reports, this.now));
      return reports;
    });

  report = async (request) => (await this.reports()).find(({ keys }) => keys.some(({ id }) => id === keyId(request)));

  async alertKinds() {
    await this.reports();
    return this.alerts.map(({ kind }) => kind);
  }

  backup = () => this.run(exportBackup);

  restore = (text) => this.run((ledger) => restoreBackup(ledger, readBackup(text)));

  /** All that is stored, by table. */
  async stored() {
    await this.ledger.store.save();
    return Object.fromEntries(
      await Promise.all(TABLES.map(async (table) => [table, await this.storage.query(table, {})])),
    );
  }

  async topUps() {
    await this.reports();
    return (await this.stored()).balances.flatMap(({ marks }) => marks.flatMap(({ topUp }) => topUp ?? []));
  }
}
