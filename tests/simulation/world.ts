import { SimulatedApi } from "../../sandbox/simulators/simulated-api";
import { KEYS } from "./steps";

const OPENING = {
  scout: [{ plan: "builder" }, { plan: "free" }],
  webscrape: [{ balance: 5_000 }, { balance: 300 }],
  serpex: [{ balance: 4_000 }, { balance: 200 }],
  acme: [{ balance: 6_000 }, { balance: 250 }],
};
const TERMS = { jobSteps: 2, runsPerMonth: 1_000, payloadBytes: 1, lagMs: 60_000 };

export const monthStart = (at, later = 0) =>
  Date.UTC(new Date(at).getUTCFullYear(), new Date(at).getUTCMonth() + later);

/** The simulated providers on a true clock, with every movement of each customer's balance. */
export class World {
  customers = [];

  constructor(public now: number) {
    for (const [provider, [first, second, third]] of Object.entries(KEYS)) {
      const api = new SimulatedApi(provider, () => this.now);
      for (const [index, keys] of [[first, second], [third]].entries()) {
        const account = api.createAccount({ key: keys[0], ...TERMS, ...OPENING[provider][index] });
        for (const key of keys) account.addKey(key);
        /** `spends` are `{ at, credits, fact }`, with no fact for spend that nothing watched. */
        this.customers.push({ provider, api, account, keys, spends: [], topUps: [], planChanges: [] });
      }
    }
  }

  customerOf = (key) => this.customers.find(({ keys }) => keys.includes(key));

  wait(ms) {
    const renews = monthStart(this.now + ms) > monthStart(this.now);
    this.now += ms;
    if (renews) for (const { provider, account } of this.customers) if (provider === "scout") account.renew();
  }

  /** The provider's reply. What it charged is entered under `fact`. */
  async answer(customer, { url, method, headers, body = "" }, fact) {
    const before = customer.account.books.spent;
    const reply = await customer.api.simulate({ url: new URL(url), method, headers, body });
    const credits = customer.account.books.spent - before;
    if (credits > 0) customer.spends.push({ at: this.now, credits, fact });
    return reply;
  }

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
