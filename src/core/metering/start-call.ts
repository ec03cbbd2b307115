import { parseJson } from "../providers/fields";
import type { Endpoint, Options, Provider } from "../providers/provider";
import {
  apiBase,
  basesOf,
  credentialOf,
  type HeaderList,
  headerValue,
  keyHintOf,
  matchEndpoint,
  pathBelowBase,
} from "../providers/requests";
import { asCost, asIds, MAX_AMOUNT } from "../providers/values";
import type { Call } from "../records/call";
import { addressKeyId, sharedKeyId, signedInKeyId } from "../records/key-kinds";
import { groupBy } from "../utilities/lists";
import { keyIdOf, saltedHash } from "./key-id";

export interface Request {
  id: string;
  method: string;
  /** As the provider sees it, with its real origin. */
  url: string;
  headers: HeaderList;
  /** Absent when there is none, or it could not be seen. */
  body?: Uint8Array;
  at: number;
  site: string | null;
  hasNoOrigin?: boolean;
  /** The cookie store, for a call from one of the provider's own sites. */
  ownSiteStore?: string;
  /** It has one that was too large to keep, and so has no known price. */
  isBodyUnread?: boolean;
  isRelayed?: boolean;
}

const MAX_VALUES = 250_000;
const DIGESTED_LENGTH = 200;
const DIGESTED_COUNT = 40;

/** Parsed, each value takes a hundred times its room. Commas within text count too, which only errs toward not reading. */
const hasTooManyValues = (json: string) =>
  json.length > MAX_VALUES && json.split(/[[{,]/, MAX_VALUES + 1).length > MAX_VALUES;

/** Undefined for a body past the limit, whose price cannot be known. */
export function readOptions(query: URLSearchParams, body: string | undefined): Options | undefined {
  if (body && hasTooManyValues(body)) return undefined;
  const fromQuery = [...groupBy(query, ([name]) => name)].map(([name, pairs]) => [
    name,
    pairs.length > 1 ? pairs.map(([, value]) => value) : pairs[0][1],
  ]);
  const fromBody = body && parseJson(body);
  return { ...Object.fromEntries(fromQuery), ...(typeof fromBody === "object" ? fromBody : {}) };
}

/**
 * A short hash of each option, which a copy that a server sends on has too, however it spells them and whatever it adds.
 * There are only 4,096, so that none can give away what was asked.
 */
function digestOf({ keyPlaces }: Provider, options: Options): string {
  const names = Object.keys(options).filter((name) => !keyPlaces.some(({ query, body }) => name === (query ?? body)));
  // Nested values are left out, since they could be of any size and depth.
  const plain = (value: unknown) => (typeof value === "object" ? "" : String(value).slice(0, DIGESTED_LENGTH));
  const hashOf = (name: string) => saltedHash(name, [options[name]].flat().slice(0, DIGESTED_COUNT).map(plain).join());
  return names
    .slice(0, DIGESTED_COUNT)
    .map((name) => hashOf(name).slice(0, 3))
    .join(" ");
}

/** Whose call it is unless its credential turns out to be a key that is known: that may be only a sign-in token. */
function standInFor(provider: Provider, request: Request, address: string | undefined, key: string | undefined) {
  if (address) {
    const isSignIn = key && headerValue(request.headers, "authorization")?.endsWith(key);
    const isKey = key && (provider.keyPrefix ? key.startsWith(provider.keyPrefix) : !isSignIn);
    return isKey ? undefined : addressKeyId(provider.id, address);
  }
  const mayBeSignedIn = request.ownSiteStore !== undefined && !key?.startsWith(provider.keyPrefix);
  return mayBeSignedIn ? signedInKeyId(provider.id, request.ownSiteStore ?? "") : undefined;
}

function jobOf({ isNamedByPath, ...job }: NonNullable<Endpoint["job"]>, pathId: string | undefined): Call["job"] {
  return { ...job, ids: job.role === "follow" || isNamedByPath ? asIds(pathId) : [] };
}

/** Without the request's options, only a free call's price is known. */
function listPriceOf(price: Endpoint["price"], options: Options | undefined): Call["listPrice"] {
  if (price === "free") return price;
  return options && asCost(price?.(options));
}

/** A call that is on its way, and so far unpriced. Undefined for a preflight, or a URL that is not the API's. */
export function startCall(provider: Provider, request: Request, salt: string): Call | undefined {
  const url = new URL(request.url);
  const [found] = basesOf(provider).flatMap((base) => {
    const path = pathBelowBase(base, url);
    return path === undefined ? [] : { path, address: base === apiBase(provider) ? undefined : base };
  });
  if (!found || request.method === "OPTIONS") return undefined;

  const { path, address } = found;
  const bodyText = request.body && new TextDecoder().decode(request.body);
  const read = readOptions(url.searchParams, bodyText);
  const options = read ?? readOptions(url.searchParams, undefined) ?? {};
  const match = matchEndpoint(provider, request.method, path, options);
  if (!match && provider.onlyEndpoints) return undefined;
  const { price, bound, slots, job, takesRun, hasOwnRate, asksForCost } = match?.endpoint ?? {};
  const key = credentialOf(provider.keyPlaces, request.headers, options);
  const standIn = standInFor(provider, request, address, key);
  // A POST whose body was not seen cannot be told from a different one.
  const comparable = request.body !== undefined || request.method === "GET";
  const listPrice = listPriceOf(price, request.isBodyUnread ? undefined : read);
  const limitedTo = listPrice === undefined && comparable && read ? bound?.creditsFor(read) : undefined;

  return {
    id: request.id,
    provider: provider.id,
    keyId: key ? keyIdOf(provider.id, key) : sharedKeyId(provider.id, "other"),
    keyHint: key ? keyHintOf(key) : "",
    ...(standIn && { signedInKeyId: standIn }),
    ...(address && { address }),
    ...((address || request.isRelayed) && { digest: digestOf(provider, options) }),
    site: request.site,
    ...(request.hasNoOrigin && { hasNoOrigin: true }),
    endpoint: match?.name ?? "other",
    ...(comparable && {
      fingerprint: saltedHash(salt, `${request.method} ${request.url}`, request.body && [request.body]),
    }),
    sentLength: bodyText?.length,
    slots: slots?.(options) ?? 1,
    ...(takesRun && { takesRun }),
    ...(hasOwnRate && { hasOwnRate }),
    ...(asksForCost?.(options) === false && { asksNoCost: true }),
    ...(!match && request.method === "GET" && provider.costIsAmbiguous && { ignoresCost: true }),
    listPrice,
    ...(limitedTo !== undefined && { limitedTo: Math.min(limitedTo, MAX_AMOUNT) }),
    ...(job && { job: jobOf(job, match?.pathId) }),
    startedAt: request.at,
    credits: 0,
    costBasis: price === "free" ? "free" : "unpriced",
  };
}
