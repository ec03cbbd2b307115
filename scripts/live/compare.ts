import { withBody, withHead } from "../../src/core/metering/finish-call";
import { startCall } from "../../src/core/metering/start-call";
import { withKey } from "../../src/core/metering/with-key";
import { readFields } from "../../src/core/providers/fields";
import type { Provider } from "../../src/core/providers/provider";
import { apiBase } from "../../src/core/providers/requests";
import { asBalance, asInstant, asText } from "../../src/core/providers/values";
import type { Assumptions, Fields } from "./assumptions";

const TIMEOUT_MS = 60_000;
const READERS = { number: asBalance, text: asText, date: asInstant };

export interface Target {
  provider: Provider;
  key: string;
  /** Where the requests go: the provider's own origin, or a stand-in. */
  origin: string;
}

type Asked = Pick<Assumptions["call"], "path" | "body">;

function requestOf({ provider, key }: Target, { path, body }: Asked) {
  const { url, headers } = withKey(provider, apiBase(provider) + path, key);
  if (body) headers["content-type"] = "application/json";
  return { url, method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
}

/** The call as the product would record it on its way. */
export function callFor(target: Target, asked: Asked) {
  const { url, method, headers, body } = requestOf(target, asked);
  const sent = { id: "live", method, url, headers: Object.entries(headers), at: Date.now(), site: null };
  const call = startCall(target.provider, { ...sent, body: body === undefined ? undefined : Buffer.from(body) }, "");
  if (!call) throw new Error(`${asked.path} is not one of ${target.provider.name}'s calls.`);
  return call;
}

function fieldDifferences(assumed: Fields, headers: Headers, text: string): string[] {
  const inBody = readFields(text, Object.keys(assumed));
  return Object.entries(assumed).flatMap(([name, kind]) => {
    const value = name.startsWith("header ") ? (headers.get(name.slice("header ".length)) ?? undefined) : inBody[name];
    if (value === undefined) return `${name} is missing`;
    return READERS[kind](value) === undefined
      ? `${name} is not a ${kind === "text" ? "text" : `readable ${kind}`}`
      : [];
  });
}

/** Sends one request, and gives each way in which its reply differs from what is assumed. No value is repeated but a cost. */
export async function differencesIn(target: Target, asked: Asked, assumed: Fields): Promise<string[]> {
  const { provider, origin } = target;
  const { url, ...request } = requestOf(target, asked);
  const started = callFor(target, asked);
  let reply: { status: number; headers: Headers; text: string };
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(origin + url.slice(provider.origin.length), { ...request, redirect: "error", signal });
    reply = { status: response.status, headers: response.headers, text: await response.text() };
  } catch {
    // The error could quote the URL, and with it a key.
    return ["no reply came"];
  }
  const { status, headers, text } = reply;
  const head = withHead(provider, started, {
    method: request.method,
    url,
    status,
    headers: [...headers],
    at: Date.now(),
  });
  const { refusal, costBasis, credits, listPrice } = withBody(provider, head, readFields(text, provider.fields));
  if (status !== 200)
    return [`the status is ${status}, not 200${refusal ? `, which is read as "${refusal.cause}"` : ""}`];
  // A repeat can be free.
  const hasOtherCost = costBasis === "reported" && credits > 0 && credits !== listPrice;
  return [
    ...fieldDifferences(assumed, headers, text),
    ...(hasOtherCost ? [`the cost is ${credits}, not ${listPrice}`] : []),
  ];
}
