import assert from "node:assert/strict";
import { Caps } from "../../src/command/relay/guard/caps";
import { Guard } from "../../src/command/relay/guard/guard";
import { Tally } from "../../src/command/relay/guard/tally";
import { providerById } from "../core/support/host";
import { memoryFile } from "./guarded-world";
import { monthStart } from "./world";

const HOUR = 3_600_000;

const periodStart = ({ per }, at) => (per === "month" ? monthStart(at) : new Date(at).setHours(0, 0, 0, 0));
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

/** The relay's guard, which a life's scripts must pass, and its judge. */
export class LifeGuard {
  #settings = { caps: [], budgets: {} };
  #file = memoryFile();
  #isPacing = false;
  #wakeInMs = 0;
  /** Each call that went, with the caps that stood then. */
  #sent = [];
  #guard;
  #tally;

  constructor(private readonly world) {
    this.restart();
  }

  /** Also stands for a kill: only the file is left. */
  restart() {
    const now = () => this.world.now;
    this.#tally = new Tally(this.#file, now);
    const caps = new Caps(this.#tally, () => this.#settings, now);
    this.#guard = new Guard(caps, this.#tally, { now, steadyNow: now }, (ms) => (this.#wakeInMs = Math.ceil(ms)));
    this.#guard.isPacing = this.#isPacing;
  }

  /** Without `credits`, the cap is removed. */
  set({ provider, per, credits, isPacing }) {
    const others = this.#settings.caps.filter((cap) => cap.provider !== provider || cap.per !== per);
    this.#settings.caps = credits === undefined ? others : [...others, { provider, per, credits }];
    this.#guard.isPacing = this.#isPacing = isPacing;
  }

  /** As a paired browser sends them. */
  takeBudgets(budgets) {
    this.#settings.budgets = { browser: budgets };
  }

  /** Asks for all at once, and has `send` send those that are let go together, until each has its answer. */
  async pass(asked, send, wait) {
    const ready = [];
    let waiting = asked.length;
    for (const each of asked) {
      const answer = (refusal) => {
        waiting--;
        each.fact.refusal = refusal;
        if (refusal) this.#judgeRefusal(each.call, refusal);
        else ready.push(each);
      };
      this.#guard.ask({ call: each.call, provider: providerById(each.call.provider), answer });
    }
    while (waiting + ready.length > 0) {
      const going = ready.splice(0);
      for (const { call, fact } of going) {
        this.#sent.push({ call, fact, at: this.world.now, caps: this.#settings.caps });
        this.#guard.sent(call.id);
      }
      if (going.length > 0) await send(going);
      else wait(Math.max(1, this.#wakeInMs));
      this.#guard.advance();
    }
  }

  settle = (call) => this.#guard.settle({ call });

  #costOf = ({ fact }) => sum(fact.customer.spends, (spend) => (spend.fact === fact ? spend.credits : 0));

  #sentUnder = (cap) =>
    this.#sent.filter(({ call, at }) => call.provider === cap.provider && at >= periodStart(cap, this.world.now));

  /** A job that was started before the cap's period counts in it with what it has been billed since. */
  #billedToEarlierJobs(cap) {
    const from = periodStart(cap, this.world.now);
    const earlier = this.#sent.filter(
      ({ call, fact, at }) => call.provider === cap.provider && fact.starts && at < from,
    );
    const spends = earlier.flatMap(({ fact }) => fact.customer.spends.filter((spend) => spend.fact === fact));
    return sum(spends, ({ at, credits }) => (at >= from ? credits : 0));
  }

  /** A cap that refused too much would keep its bound, and be of no use. */
  #judgeRefusal({ listPrice }, { reason, cap, bound: price = 1, isFull }) {
    assert(reason === "cap" && listPrice !== "free", `a call at ${listPrice} was refused for ${reason}`);
    // The step that sets a budget judges it, since that also counts what pages spend.
    if (cap.per === "budget") return;
    const sent = this.#sentUnder(cap);
    if (sent.some(({ fact }) => fact.isLost || fact.starts?.endings.length === 0)) return;
    const billed = sum(sent, this.#costOf) + this.#billedToEarlierJobs(cap);
    assert(isFull && billed + price > cap.credits, `${price} was refused, with ${billed} of ${cap.credits} billed`);
  }

  judge() {
    for (const cap of this.#settings.caps) {
      const sent = this.#sentUnder(cap);
      if (!sent.some(({ call, caps }) => caps.includes(cap) && call.listPrice !== "free")) continue;
      // As the manual says, a job or a call with no listed price can pass a cap by what it costs beyond its hold.
      const beyond = sum(sent, (each) => Math.max(0, this.#costOf(each) - (Number(each.call.listPrice) || 0)));
      const billed = sum(sent, this.#costOf);
      assert(billed <= cap.credits + beyond, `${billed} was billed under a cap of ${cap.credits} a ${cap.per}`);
    }
    this.#tally.chargeOverdue();
    for (const { id } of this.#tally.holds()) {
      const { fact, at } = this.#sent.find(({ call }) => call.id === id);
      assert(fact.starts?.endings.length === 0 && this.world.now - at <= HOUR, "a hold was left behind");
    }
  }
}
