import type { Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";
import { RateWindow } from "./rate-window";
import { jobKindOf, scoutJobs } from "./scout-jobs";
import {
  type ApiCall,
  bearerOf,
  contentFor,
  isTrue,
  isUnreachable,
  listOf,
  retryAfter,
  type Simulator,
} from "./simulator";

const UNLISTED_ROUTE = /^POST \/(ai-query|page\/.+|company.*|products.*|site\/.+|monitors\/[^/]+\/run)$/;
/** Scout publishes no price for these; this one is the sandbox's own. */
const UNLISTED_CREDITS = 3;
const FREE_ROUTE = /^(GET \/(searches|tasks|jobs|findall|lists)(\/runs)?|\w+ \/monitors(\/[^/]+)?)$/;

const refuse = (status: number, detail: unknown): Reply => ({ status, json: { detail } });

function priceOf({ route, options }: ApiCall, rows: number): number | undefined {
  if (route === "POST /search") return listOf(options.queries).length;
  if (route === "POST /extract" || route === "GET /extract") {
    return (options.objective ? 3 : 2) * listOf(options.urls).length;
  }
  if (route === "POST /chat/completions") return options.web_search === false || options.tools === false ? 1 : 2;
  if (route === "POST /findall" || route === "POST /lists") return 2 * rows;
  return UNLISTED_ROUTE.test(route) ? UNLISTED_CREDITS : undefined;
}

function streamedChat(content: string): Reply {
  const events = (content.match(/.{1,64}/g) ?? []).map((part) =>
    JSON.stringify({ choices: [{ delta: { content: part } }] }),
  );
  return {
    headers: { "content-type": "text/event-stream" },
    chunks: [...events, "[DONE]"].map((data) => `data: ${data}\n\n`),
  };
}

function serve(account: SimulatedAccount) {
  const { terms, counts } = account;
  const minute = new RateWindow(60_000);
  const jobs = scoutJobs(account);

  function sell(call: ApiCall): Reply {
    const { route, options } = call;
    const jobKind = jobKindOf(call);
    const credits = jobKind ? 1 : priceOf(call, terms.jobSteps);
    if (credits === undefined) return refuse(404, "Not Found");
    if (credits === 0) return refuse(422, [{ loc: ["body"], msg: "Field required", type: "missing" }]);
    if (!account.canPay(credits)) return refuse(429, "Monthly credit limit reached. Upgrade your plan.");
    if (jobKind) return jobs.start(jobKind);
    if (isUnreachable(options.urls ?? options.url)) return refuse(502, "The target page could not be reached");

    account.charge(credits);
    const content = contentFor(account);
    if (route !== "POST /chat/completions") {
      return { json: { results: [{ url: "https://example.com/", content }], usage: [], errors: [], credits } };
    }
    if (isTrue(options.stream)) return streamedChat(content);
    return { json: { choices: [{ message: { role: "assistant", content } }], usage: { total_tokens: 40 }, credits } };
  }

  return async (call: ApiCall): Promise<Reply> => {
    if (FREE_ROUTE.test(call.route)) return { json: { data: [] } };
    const aboutJob = jobs.follow(call.route);
    if (aboutJob) return aboutJob;

    if (counts.inFlight >= terms.inFlight) return refuse(503, "The browser pool is full");
    const { waitMs } = minute.take(1, terms.perMinute, account.now());
    if (waitMs > 0) return { status: 429, headers: retryAfter(waitMs), body: "Too Many Requests" };
    await account.work();
    return sell(call);
  };
}

export const scout: Simulator = { keyOf: bearerOf, badKey: refuse(401, "Invalid API key"), serve };
