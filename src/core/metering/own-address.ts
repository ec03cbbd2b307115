import { pickFields } from "../providers/fields";
import type { Provider, Refusal, Reply } from "../providers/provider";
import type { Call } from "../records/call";
import { kindOf } from "../records/key-kinds";

const SAMPLE = "sample";
const NAMES_A_KEY = /(?<![a-z])(api)?key(?![a-z])/i;

/** Whether the body has a field where the provider's own errors have theirs. */
function isInShape(provider: Provider, { fields }: Reply): boolean {
  const sample = pickFields(provider.errorBody(SAMPLE, false), provider.fields);
  const messagePath = Object.keys(sample).find((path) => sample[path] === SAMPLE) ?? "";
  const [root] = messagePath.split(".");
  return Object.keys(fields).some((path) => path.split(".")[0] === root);
}

/** The user's own server has errors of its own, such as for a sign-in or its own rate limit. They say nothing of the provider. */
export function speaksForProvider(provider: Provider, call: Call, reply: Reply, refusal: Refusal): boolean {
  if (!call.address) return true;
  if (refusal.message === undefined && !isInShape(provider, reply)) return false;
  // `{ "error": "Please sign in" }` has the shape of several providers, and a page that bears no key has only a sign-in to lack.
  const mayBeSignIn = kindOf(call.keyId) === "address" && (refusal.cause === "bad-key" || reply.status === 403);
  return !mayBeSignIn || Object.values(reply.fields).some((field) => NAMES_A_KEY.test(String(field)));
}
