import type { UsageReply } from "../engine/changes/intake";
import { readFields } from "../providers/fields";
import type { Provider } from "../providers/provider";
import { apiBase, keyHintOf } from "../providers/requests";
import { keyIdOf } from "./key-id";
import { withKey } from "./with-key";

const TIMEOUT_MS = 10_000;

export interface UsageReading {
  /** Undefined if no whole reply came. */
  status?: number;
  reply?: UsageReply;
  /** Why there is no balance, in words for the user. */
  error?: string;
}

function whyRefused(
  { name, readRefusal, usage }: Provider,
  status: number,
  fields: Parameters<Provider["readBody"]>[0],
) {
  if (status === 401) return `${name} refused this key: it is wrong, or has been revoked.`;
  if (status === 429 && usage?.takesSlot) return `${name} is throttling this account.`;
  if (status === 429) return `${name} limits how often the balance is read. The next reading comes later.`;
  if (readRefusal({ status, fields })?.cause === "account") {
    return `${name} does not let this account read its balance.`;
  }
  return `${name} answered with an error (${status}).`;
}

type Send = (url: URL, options: object) => Promise<Pick<Response, "status" | "ok" | "text">>;

/** Asks the provider's free endpoint. The key goes nowhere else: a redirect is a failure. */
export async function readUsage(provider: Provider, key: string, send: Send): Promise<UsageReading> {
  const { url, headers } = withKey(provider, `${apiBase(provider)}${provider.usage?.path}`, key);
  const from = Date.now();
  try {
    const response = await send(new URL(url), {
      headers,
      redirect: "error",
      credentials: "omit",
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { status } = response;
    const span = { from, to: Math.max(from, Date.now()) };
    const fields = readFields(await response.text(), provider.fields);
    if (!response.ok) return { status, error: whyRefused(provider, status, fields) };
    const facts = provider.readBody(fields, `GET ${provider.usage?.path}`);
    const error = facts.balance === undefined ? `${provider.name} gave no balance.` : undefined;
    return {
      status,
      reply: { provider: provider.id, keyId: keyIdOf(provider.id, key), keyHint: keyHintOf(key), ...span, facts },
      error,
    };
  } catch (error) {
    const isSlow = error instanceof Error && error.name === "TimeoutError";
    return { error: `${provider.name} ${isSlow ? "did not answer in time" : "could not be reached"}.` };
  }
}
