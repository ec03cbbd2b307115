import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { APIS, type ApiId, type ApiRequest, apiRequest, CHEAPEST_CALL } from "./apis";

const SCOUT_PLANS = {
  free: { credits: 1_500, overageUsdPer1000: null },
  builder: { credits: 5_500, overageUsdPer1000: 9 },
  scale: { credits: 25_500, overageUsdPer1000: 6 },
};

const USUAL_PLAN_CREDITS: Partial<Record<ApiId, number>> = {
  firecrawl: 3_000,
  tavily: 4_000,
  serpapi: 5_000,
  scrapingbee: 250_000,
};

/** These can be changed at any time. Rate limits are off until one is set. */
export interface Terms {
  /** Scout. Past the allowance, Free is refused and the others run into overage. */
  plan: keyof typeof SCOUT_PLANS;
  /** webscrape.ai and Scout. */
  perMinute: number;
  /** webscrape.ai refuses more with 429, Scout with 503. */
  inFlight: number;
  /** Serpex, in weighted slots. */
  perSecond: number;
  /** SmartBrowse runs in 30 days. */
  runsPerMonth: number;
  /** How far the balance in Serpex's `/usage` is behind. */
  lagMs: number;
  /** How long a paid call takes. */
  latencyMs: number;
  /** Of each reply's scraped content. */
  payloadBytes: number;
  /** The steps, pages or rows of a job. It does one at each poll. */
  jobSteps: number;
  /** The presets that say when credits renew. */
  renewsAt?: string;
  /** The presets: what each renewal brings. Each simulator has a usual figure. */
  planCredits?: number;
  /** Tavily: how many credits can be used past the plan, paying as it goes. */
  overageLimit: number;
  /** Tavily: the most that each key may use between renewals. */
  keyLimit?: number;
  /** Firecrawl: the pages that a job scrapes at each poll. */
  pagesPerPoll: number;
  /** Firecrawl's and Acme's prices, as a multiple of those that they list. */
  priceFactor: number;
}

export interface AccountOptions extends Partial<Terms> {
  key?: string;
  /** 1,000 unless given; for Scout, the plan's allowance. */
  balance?: number;
}

export interface Books {
  /** Every request that bore one of the account's keys, refused ones and `usageReads` too. */
  calls: number;
  usageReads: number;
  refused: number;
  /** Through the API. */
  spent: number;
  spentElsewhere: number;
  balance: number;
  overageUsd: number;
}

const DEFAULT_TERMS: Terms = {
  plan: "free",
  perMinute: Number.POSITIVE_INFINITY,
  inFlight: Number.POSITIVE_INFINITY,
  perSecond: Number.POSITIVE_INFINITY,
  runsPerMonth: 50,
  lagMs: 0,
  latencyMs: 0,
  payloadBytes: 200,
  jobSteps: 4,
  overageLimit: 0,
  pagesPerPoll: 1,
  priceFactor: 1,
};

let keysMade = 0;
let queriesMade = 0;

/** No two end alike, so that a key's last four characters name its account in a report. */
const newKey = (provider: ApiId) =>
  `${APIS[provider].keyPrefix}sandbox${randomUUID().slice(0, 8)}${(++keysMade).toString(36).padStart(4, "0")}`;

/** One customer of a provider: a balance and its limits, shared by any number of keys. */
export class SimulatedAccount {
  readonly organizationId = `org_${randomUUID().slice(0, 8)}`;
  readonly key: string;
  /** Deleting a key from here revokes it. */
  readonly keys = new Set<string>();
  readonly terms: Terms;
  readonly counts = { calls: 0, usageReads: 0, refused: 0, spent: 0, spentElsewhere: 0, inFlight: 0 };
  /** What each key has used since the last renewal, where the provider counts that. */
  readonly usedByKey = new Map<string, number>();
  /** For each job that works by itself, what does the rest of its work. */
  readonly runningJobs = new Set<() => void>();
  /** Below zero is overage. */
  #credits: number;
  readonly #changes: { at: number; credits: number }[] = [];

  constructor(
    readonly provider: ApiId,
    { key, balance, ...terms }: AccountOptions,
    readonly now: () => number,
  ) {
    this.terms = { ...DEFAULT_TERMS, ...terms };
    this.key = this.addKey(key);
    this.#credits = balance ?? (provider === "scout" ? SCOUT_PLANS[this.terms.plan].credits : 1_000);
  }

  get balance(): number {
    return Math.max(0, this.#credits);
  }

  get overage(): number {
    return this.balance - this.#credits;
  }

  get planCredits(): number {
    return this.terms.planCredits ?? USUAL_PLAN_CREDITS[this.provider] ?? SCOUT_PLANS[this.terms.plan].credits;
  }

  get books(): Books {
    const { calls, usageReads, refused, spent, spentElsewhere } = this.counts;
    const overageUsd = (this.overage * (this.#overageUsdPer1000 ?? 0)) / 1000;
    return { calls, usageReads, refused, spent, spentElsewhere, balance: this.balance, overageUsd };
  }

  get laggingBalance(): number {
    const since = this.now() - this.terms.lagMs;
    const firstUnseen = this.#changes.findLastIndex(({ at }) => at <= since) + 1;
    return this.#changes.slice(firstUnseen).reduce((balance, { credits }) => balance - credits, this.#credits);
  }

  addKey(key = newKey(this.provider)): string {
    this.keys.add(key);
    return key;
  }

  /** The request for an endpoint, or else for a fresh one of the cheapest. */
  request(path?: string, body?: object, key = this.key): ApiRequest {
    if (path !== undefined) return apiRequest(this.provider, key, path, body);
    return apiRequest(this.provider, key, ...CHEAPEST_CALL[this.provider](`query ${++queriesMade}`));
  }

  /** As a script that nothing watches would. It stops where the provider would refuse it. */
  spendElsewhere(credits: number): void {
    const spent = this.canPay(credits) ? credits : this.balance;
    this.counts.spentElsewhere += spent;
    this.#change(-spent);
  }

  topUp(credits: number): void {
    this.#change(credits);
  }

  /** Unused credits lapse, and a named renewal moves on by a month. */
  renew(): void {
    this.#change(this.planCredits - this.#credits);
    this.usedByKey.clear();
    if (!this.terms.renewsAt) return;
    const next = new Date(this.terms.renewsAt);
    next.setUTCMonth(next.getUTCMonth() + 1);
    this.terms.renewsAt = next.toISOString();
  }

  /** As for a client that waits for a webhook, and never polls. */
  finishJobs(): void {
    for (const finish of this.runningJobs) finish();
  }

  /** Scout. The new allowance covers the whole month. */
  changePlan(plan: Terms["plan"]): void {
    this.#change(SCOUT_PLANS[plan].credits - SCOUT_PLANS[this.terms.plan].credits);
    this.terms.plan = plan;
  }

  canPay(credits: number): boolean {
    return this.#overageUsdPer1000 !== null || credits <= Math.max(0, this.#credits + this.terms.overageLimit);
  }

  charge(credits: number): void {
    this.counts.spent += credits;
    this.#change(-credits);
  }

  /** Holds a place in flight for as long as a call takes. */
  async work(): Promise<void> {
    this.counts.inFlight++;
    if (this.terms.latencyMs > 0) await sleep(this.terms.latencyMs);
    this.counts.inFlight--;
  }

  get #overageUsdPer1000(): number | null {
    return this.provider === "scout" ? SCOUT_PLANS[this.terms.plan].overageUsdPer1000 : null;
  }

  #change(credits: number): void {
    this.#credits += credits;
    this.#changes.push({ at: this.now(), credits });
  }
}
