import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import { readRateLimits } from "../../../core/metering/rate-limit";
import { codeOf } from "../../../core/utilities/errors";
import { DAY_MS, SECOND_MS } from "../../../core/utilities/time";
import { dispatcherFor } from "../network/connections";
import { basicAuthorization, proxyFor } from "../network/proxies";

const PAUSES_MS = [1_000, 3_000, 9_000];
/** These two are for a webhook that says when to try again. */
const MAX_TRIES = 10;
const LONGEST_ASKED_WAIT_MS = DAY_MS;
const TIMEOUT_MS = 10_000;

/** `failure` leaves out the URL, which is a secret. */
export async function postOnce(url: string, body: object): Promise<{ failure?: string; askedWaitMs?: number }> {
  try {
    const reply = await request(url, {
      method: "POST",
      headers: { "content-type": "application/json", ...basicAuthorization(new URL(url), "authorization") },
      body: JSON.stringify(body),
      dispatcher: dispatcherFor(proxyFor(new URL(url), process.env)),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await reply.body.dump();
    if (reply.statusCode < 300) return {};
    const headers = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const askedWaitMs = (readRateLimits(headers, Date.now()).retryAfterSeconds ?? 0) * SECOND_MS;
    return { failure: `status ${reply.statusCode}`, askedWaitMs };
  } catch (error) {
    return { failure: error instanceof Error && error.name === "TimeoutError" ? "no answer in time" : codeOf(error) };
  }
}

/** Tries a post again when it fails. A wait that a webhook asks for holds for all posts to it. */
export class Poster {
  readonly #notBefore = new Map<string, number>();

  /** Gives why the last try failed. */
  async post(url: string, body: object, onTried: () => void): Promise<string | undefined> {
    const pausesMs = [...PAUSES_MS];
    for (let tries = 1; ; tries++) {
      while (this.#waitMs(url) > 0) await sleep(this.#waitMs(url));
      const { failure, askedWaitMs = 0 } = await postOnce(url, body);
      onTried();
      if (!failure || tries === MAX_TRIES || askedWaitMs > LONGEST_ASKED_WAIT_MS) return failure;
      if (askedWaitMs > 0) this.#notBefore.set(url, performance.now() + Math.max(askedWaitMs, this.#waitMs(url)));
      else if (pausesMs.length > 0) await sleep(pausesMs.shift());
      else return failure;
    }
  }

  #waitMs = (url: string) => (this.#notBefore.get(url) ?? 0) - performance.now();
}
