import { setTimeout as sleep } from "node:timers/promises";
import type { Received, Reply, Responder } from "../servers/exchange";
import { type AccountOptions, SimulatedAccount } from "./account";
import { acme } from "./acme";
import { APIS, type ApiId } from "./apis";
import { firecrawl } from "./firecrawl";
import { scout } from "./scout";
import { scrapingbee } from "./scrapingbee";
import { serpapi } from "./serpapi";
import { serpex } from "./serpex";
import { optionsOf, type Simulator } from "./simulator";
import { tavily } from "./tavily";
import { webscrape } from "./webscrape";

const SIMULATORS: Record<ApiId, Simulator> = {
  scout,
  webscrape,
  serpex,
  firecrawl,
  tavily,
  serpapi,
  scrapingbee,
  acme,
};
/** Keeps memory flat under a benchmark's load. */
const MAX_KEPT_REQUESTS = 20_000;

/** No real API answers within the few milliseconds that Chrome needs to put the tap on a new site's page. */
const FIRST_REPLY_MS = 200;

/** It exposes no header, so a page cannot read `Retry-After` or `X-RateLimit-*`. */
const corsHeaders = ({ headers }: Received): Reply["headers"] => ({
  "access-control-allow-origin": headers.origin ?? "*",
  "access-control-allow-credentials": "true",
});

const preflight = ({ headers }: Received): Reply => ({
  status: 204,
  headers: {
    "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
    "access-control-allow-headers": headers["access-control-request-headers"] ?? "",
    "access-control-max-age": "600",
  },
});

/** One provider: its accounts, and the controls that tests have over its replies. */
export class SimulatedApi {
  /** False leaves CORS headers off every reply, those to preflights too. */
  cors = true;
  /** The latest requests, oldest first, without preflights. */
  readonly requests: Received[] = [];
  preflights = 0;
  #accounts: { account: SimulatedAccount; respond: ReturnType<Simulator["serve"]> }[] = [];
  #scripted: (Reply | Responder)[] = [];
  readonly #firstReplies = new Map<string, Promise<void>>();

  constructor(
    readonly provider: ApiId,
    readonly now: () => number = Date.now,
  ) {}

  createAccount(options: AccountOptions = {}): SimulatedAccount {
    const account = new SimulatedAccount(this.provider, options, this.now);
    this.#accounts.push({ account, respond: SIMULATORS[this.provider].serve(account) });
    return account;
  }

  /** The next requests get these replies, one each, whatever their key. They are not entered in any books. */
  script(...replies: (Reply | Responder)[]): void {
    this.#scripted.push(...replies);
  }

  /** Forgets accounts, requests and unused scripted replies. */
  reset(): void {
    this.cors = true;
    this.requests.length = 0;
    this.preflights = 0;
    this.#accounts = [];
    this.#scripted = [];
    this.#firstReplies.clear();
  }

  /** The provider's own answer. A scripted reply can call this to hold or alter a real one. */
  async simulate(request: Received): Promise<Reply> {
    const simulator = SIMULATORS[this.provider];
    const { basePath } = APIS[this.provider];
    const { pathname } = request.url;
    if (!pathname.startsWith(`${basePath}/`)) return { status: 404, body: "Not found" };
    const key = simulator.keyOf(request) ?? "";
    const found = this.#accounts.findLast(({ account }) => account.keys.has(key));
    if (!found) return simulator.badKey;
    found.account.counts.calls++;
    const route = `${request.method} ${pathname.slice(basePath.length)}`;
    const reply = await found.respond({ route, options: optionsOf(request), key });
    if ((reply.status ?? 200) >= 400) found.account.counts.refused++;
    return reply;
  }

  readonly respond: Responder = async (request) => {
    const [reply] = await Promise.all([this.#replyTo(request), this.#firstReplyTo(request)]);
    return (reply.cors ?? this.cors) ? { ...reply, headers: { ...corsHeaders(request), ...reply.headers } } : reply;
  };

  #firstReplyTo({ method, headers: { origin } }: Received): Promise<void> | undefined {
    if (method === "OPTIONS" || !origin?.endsWith(".test")) return undefined;
    if (!this.#firstReplies.has(origin)) this.#firstReplies.set(origin, sleep(FIRST_REPLY_MS));
    return this.#firstReplies.get(origin);
  }

  #replyTo(request: Received): Reply | Promise<Reply> {
    if (request.method === "OPTIONS") {
      this.preflights++;
      return preflight(request);
    }
    if (this.requests.push(request) > MAX_KEPT_REQUESTS) this.requests.splice(0, MAX_KEPT_REQUESTS / 2);
    const scripted = this.#scripted.shift();
    return typeof scripted === "function" ? scripted(request) : (scripted ?? this.simulate(request));
  }
}
