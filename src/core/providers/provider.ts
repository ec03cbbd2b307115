export const CAUSES = [
  "rate",
  "concurrency",
  "run-quota",
  "out-of-credits",
  "overloaded",
  "throttled",
  "bad-key",
  "account",
  "target-unreachable",
  "server-error",
  "no-reply",
] as const;
export type Cause = (typeof CAUSES)[number];

/** A reply's scalar values by JSON path, such as `metadata.credits_used`. Untrusted. */
export type Fields = Readonly<Record<string, string | number | undefined>>;

/** A request's query and JSON body as one object. A repeated query parameter is a list. */
export type Options = Readonly<Record<string, unknown>>;

export interface Endpoint {
  /** `GET|POST /searches/{id}`. `{id}` is one path segment; `*` is any text. The first match wins. */
  route: string;
  /** The listed price. Absent, or giving undefined, when none is known. */
  price?: "free" | ((options: Options) => number | undefined);
  /** The most that a call with no listed price can cost, and the request's option that sets that. */
  bound?: { creditsFor(options: Options): number; option?: string };
  /** How much of the rate limit a call takes. The default is 1. */
  slots?: (options: Options) => number;
  /** A job's cost stays with the call that started it; calls that follow it only say what it has come to. */
  job?: {
    kind: string;
    role: "start" | "follow";
    /** A success ends the job, as a cancel does. */
    ends?: true;
    /** On a start: its path names the job, as the path of a call that follows one always does. */
    isNamedByPath?: true;
  };
  /** Its throttle says nothing of the limit on the other calls. */
  hasOwnRate?: true;
  /** Whether a request asks for its cost, where a reply names it only when asked. */
  asksForCost?: (options: Options) => boolean;
  /** A success takes one from the plan's quota of runs. */
  takesRun?: true;
  when?: (options: Options) => boolean;
}

/** What a body says, in the product's own terms. */
export interface BodyFacts {
  credits?: number;
  balance?: number;
  requestId?: string;
  organizationId?: string;
  /** When the credits next renew. */
  renewsAt?: number;
  /** The credits that each renewal brings. */
  planSize?: number;
  /** The credits used beyond the plan's. Absent unless calls go on past it, at a charge. */
  overage?: number;
  /** `credits` is the whole cost so far, which may grow while the job is `pending`. */
  job?: { ids: string[]; credits?: number; estimated?: boolean; pending?: boolean };
  runs?: { used: number; limit: number; pagesPerRun?: number; schedules?: number; schedulesAllowed?: boolean };
}

export interface Refusal {
  cause: Cause;
  limit?: number;
  /** In which `limit` counts, if that is not the provider's usual window. */
  windowMs?: number;
  waitMs?: number;
  /** The provider's own words, where they may be kept. */
  message?: string;
}

export interface Reply {
  status: number;
  /** Empty when the body was not read, or was not JSON. */
  fields: Fields;
  /** The limit on the rate that the headers named. */
  headerLimit?: number;
  /** What the headers alone make of a 429. */
  header?: Refusal;
  /** The wait that the headers asked for. */
  headerWaitMs?: number;
}

export interface Plan {
  id: string;
  name: string;
  monthlyUsd: number;
  /** A month's price when paid by the year, if it can be. */
  yearlyPlanMonthlyUsd?: number;
  credits: number;
  /** Null where calls past the allowance are refused. */
  overageUsdPer1000: number | null;
}

/** Where a request may carry its key. It names one of these. */
export interface KeyPlace {
  header?: string;
  query?: string;
  body?: string;
}

export interface Provider {
  id: string;
  name: string;
  /** Absent for one that is built in. */
  kind?: "preset" | "defined";
  /** It is not watched, and only names the calls of its history or of a relay. */
  isOff?: boolean;
  origin: string;
  basePath: string;
  /** The user's own addresses, each of which stands for the API's base. */
  addresses?: readonly string[];
  /** The provider's own sites, which may call with a sign-in instead of a key. */
  ownHosts: readonly string[];
  accountUrl?: string;
  /** The first is the one that balance readings send. */
  keyPlaces: readonly KeyPlace[];
  /** Tells a key from a sign-in token. Empty if keys have none. */
  keyPrefix: string;
  requestIdHeader?: string;
  /** The body has that id too. */
  repeatsRequestId?: true;
  rateWindowMs: number;
  /** Its `X-RateLimit-Limit` is documented to count in that window. Otherwise it could be any quota. */
  headersGiveRate?: true;
  /** Present where each endpoint has a rate limit of its own. Gives the one that a throttle's words name. */
  rateOfEndpointIn?(message: string): number | undefined;
  /** How many calls it advises to keep in flight, where no reply names a limit. */
  inFlightAdvice?: { least: number; most: number };
  serverErrorsAreFree: boolean;
  /** It also gives totals under the name of a call's cost, so that figure means nothing on an unlisted GET. */
  costIsAmbiguous?: true;
  /** Plans whose credits renew on the 1st, UTC. */
  plans?: readonly Plan[];
  /** Calls may go on at a balance of 0, at a charge. */
  mayPassZero?: boolean;
  /** How far behind a balance can be. */
  balanceLagMs: number;
  /** The free call by which a tracked key's balance is read. */
  usage?: { path: string; takesSlot: boolean };
  endpoints: readonly Endpoint[];
  /** A request to any other path is no call. */
  onlyEndpoints?: boolean;
  /** Every JSON path that `readBody` and `readRefusal` look at. Nothing else leaves a body. */
  fields: readonly string[];
  /** Those with the cost and the balance of a paid call. Once a large reply has given them, the rest of it is not read. */
  paidFields: readonly string[];
  /** `endpoint` is the name of the one that was called. */
  readBody(fields: Fields, endpoint?: string): BodyFacts;
  readHeaders?(header: (name: string) => string | undefined, endpoint: string): Pick<BodyFacts, "credits" | "balance">;
  /** Undefined leaves the reply to the rules that all providers share. */
  readRefusal(reply: Reply): Refusal | undefined;
  /** An error in its own shape, which its SDKs can read: for want of credits, or else of a place in its rate. */
  errorBody(message: string, isThrottle: boolean): object;
  /** The window of the limit behind a `rate` refusal that names none. Absent if that is not known. */
  limitWindowMs?: number;
  /** One sentence each, in place of the usual advice. */
  advice: Partial<Record<Cause, string>>;
  /** How to point each client at the relay: `path` follows the relay's origin. */
  clients: readonly { name: string; setting: string; path: string }[];
}

/** The part of a descriptor that is plain data, and so can travel in a report. */
const INFO = [
  "id",
  "name",
  "kind",
  "isOff",
  "origin",
  "basePath",
  "addresses",
  "accountUrl",
  "rateWindowMs",
  "plans",
  "mayPassZero",
  "usage",
  "limitWindowMs",
  "advice",
  "clients",
] as const;
export type ProviderInfo = Pick<Provider, (typeof INFO)[number]> & { hasRatesByEndpoint?: boolean };

/** A request id in a body is the provider's. One in a header may be that of the user's own server in between. */
export const hasRequestIdInBody = ({ requestIdHeader, repeatsRequestId }: Provider) =>
  repeatsRequestId ?? !requestIdHeader;

/** No key is tracked for one that is off, so no view is to offer it. */
export const infoOf = (provider: Provider) =>
  ({
    ...Object.fromEntries(INFO.map((name) => [name, provider[name]])),
    usage: provider.isOff ? undefined : provider.usage,
    hasRatesByEndpoint: provider.rateOfEndpointIn !== undefined,
  }) as ProviderInfo;

export const planById = ({ plans }: Pick<Provider, "plans">, id: string | null | undefined): Plan | undefined =>
  plans?.find((plan) => plan.id === id);
