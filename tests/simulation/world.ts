import { SimulatedApi } from "../../sandbox/simulators/simulated-api";
import { KEYS, rotated } from "./steps";

const OPENING = {
  scout: [{ plan: "builder" }, { plan: "free" }],
  webscrape: [{ balance: 5_000 }, { balance: 300 }],
  serpex: [{ balance: 4_000 }, { balance: 200 }],
  acme: [{ balance: 6_000 }, { balance: 250 }],
  firecrawl: [
    { balance: 9_000, planCredits: 3_000, renewsAt: "2027-02-10T08:30:00.000Z" },
    { balance: 120, planCredits: 1_000, renewsAt: "2027-01-28T16:45:00.000Z" },
  ],
};
const TERMS = { jobSteps: 2, pagesPerPoll: 40, runsPerMonth: 1_000, payloadBytes: 1, lagMs: 60_000 };

export const monthStart = (at, later = 0) =>
  Date.UTC(new Date(at).getUTCFullYear(), new Date(at).getUTCMonth() + later);

/** Infinity for credits that never renew. */
export function nextRenewal({ provider, account }, at) {
  return provider === "scout" ? monthStart(at, 1) : Date.parse(account.terms.renewsAt) || Number.POSITIVE_INFINITY;
}

/** The simulated providers on a true clock, with every movement of each customer's balance. */
export class World {
  customers = [];

  constructor(public now: number) {
    for (const [provider, [first, second, small, alike]] of Object.entries(KEYS)) {
      const api = new SimulatedApi(provider, () => this.now);
      for (const [index, keys] of [[first, second], [small], [alike]].entries()) {
        const account = api.createAccount({ key: keys[0], ...TERMS, ...OPENING[provider][index % 2] });
        for (const key of keys.flatMap((each) => [each, rotated(each)])) account.addKey(key);
        /** `spends` are `{ at, credits, fact }`, with no fact for spend that nothing watched. */
        this.customers.push({
          provider,
          api,
          account,
          keys: [...account.keys],
          spends: [],
          topUps: [],
          planChanges: [],
          renewedAt: 0,
        });
      }
    }
  }

  customerOf = (key) => this.customers.find(({ keys }) => keys.includes(key));

  wait(ms) {
    const end = this.now + ms;
    for (const customer of this.customers) {
      for (let at = nextRenewal(customer, this.now); at <= end; at = nextRenewal(customer, at)) {
        customer.account.renew();
        customer.renewedAt = at;
      }
    }
    this.now = end;
  }

  /** What the provider charges meanwhile is entered under `fact`. */
  async billing(customer, fact, work) {
    const before = customer.account.books.spent;
    const result = await work();
    const credits = customer.account.books.spent - before;
    if (credits > 0) customer.spends.push({ at: this.now, credits, fact });
    return result;
  }

  answer = (customer, { url, method, headers, body = "" }, fact?) =>
    this.billing(customer, fact, () => customer.api.simulate({ url: new URL(url), method, headers, body }));

  spendUnseen(customer, credits) {
    const before = customer.account.books.spentElsewhere;
    customer.account.spendElsewhere(credits);
    customer.spends.push({ at: this.now, credits: customer.account.books.spentElsewhere - before });
  }

  topUp(customer, credits) {
    customer.account.topUp(credits);
    customer.topUps.push({ at: this.now, credits });
  }
}
