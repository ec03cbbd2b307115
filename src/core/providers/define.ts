import { roundCredits, sum } from "../utilities/lists";
import type { Definition } from "./definition";
import { bodyPathsOf, figuresInBody, figuresInHeaders, type Sources } from "./figures";
import type { Endpoint, Options, Provider, Refusal, Reply } from "./provider";
import { isUnder } from "./requests";
import { asAmount, asId, asIds, asText, entryCount, isOff, optionText } from "./values";

type Listed = NonNullable<Definition["endpoints"]>[number];
type Pricing = Pick<Listed, "price" | "per" | "extras">;
type Extra = NonNullable<Listed["extras"]>[number];

const USUAL_ERROR_PATHS = ["error", "error.message", "message", "detail"];

/** `true` is met by any value but an off one. Any other is met by itself, in a list too, or as an entry's `type`. */
function meets(option: unknown, wanted: string | number | boolean): boolean {
  if (typeof wanted === "boolean") return option !== undefined && option !== null && isOff(option) !== wanted;
  const isWanted = (each: unknown) => optionText(each).toLowerCase() === String(wanted).toLowerCase();
  return [option].flat().some((each) => isWanted(each) || isWanted(Object(each).type));
}

/** A name with dots is an option of that name, or else a path into the request's JSON. */
function optionAt(options: Options, name: string): unknown {
  const member = (value: unknown, key: string) => (Object.hasOwn(Object(value), key) ? Object(value)[key] : null);
  return member(options, name) ?? name.split(".").reduce(member, options);
}

const holds = (when: Listed["when"], options: Options) =>
  Object.entries(when ?? {}).every(([name, wanted]) => meets(optionAt(options, name), wanted));

function isAtHost(url: unknown, hosts: readonly string[]): boolean {
  const [, host = ""] = /^\s*(?:https?:\/\/)?([\w.-]*)/.exec(optionText(url).toLowerCase()) ?? [];
  return hosts.some((each) => `.${host}`.endsWith(`.${each}`));
}

/** How much of a request an extra applies to: all or none of it, or that share of its URLs. */
function shareOf({ when, at }: Extra, options: Options): number {
  if (!at) return Number(holds(when, options));
  const urls = [optionAt(options, at.option)].flat();
  return urls.filter((url) => isAtHost(url, at.hosts)).length / (urls.length || 1);
}

function stepsOf(per: Pricing["per"], options: Options): number {
  if (!per) return 1;
  const counted = optionAt(options, per.option);
  const count = Array.isArray(counted) ? counted.length : (asAmount(counted) ?? per.default ?? 1);
  const times = (per.times && entryCount(optionAt(options, per.times))) || 1;
  return Math.ceil((count * times) / (per.every ?? 1));
}

function priceOf({ price = 0, per, extras = [] }: Pricing, options: Options): number {
  const each = extras.reduce((total, extra) => total + extra.price * shareOf(extra, options), price);
  return roundCredits(each * stepsOf(per, options));
}

function boundOf(parts: Pricing[]): Endpoint["bound"] {
  return {
    creditsFor: (options) => roundCredits(sum(parts, (part) => priceOf(part, options))),
    option: parts.find(({ per }) => per)?.per?.option,
  };
}

/** The count in a throttle's words includes the call that was refused. */
function rateNamedIn(message: string, countAfter: string | undefined): number | undefined {
  const count = countAfter ? Number.parseInt(message.split(countAfter)[1] ?? "", 10) : Number.NaN;
  return count > 1 ? count - 1 : undefined;
}

function jobOf({ route, startsJob, followsJob, endsJob }: Listed): Endpoint["job"] {
  if (startsJob) return { kind: startsJob, role: "start", ...(route.includes("{job}") && { isNamedByPath: true }) };
  if (endsJob) return { kind: endsJob, role: "follow", ends: true };
  return followsJob ? { kind: followsJob, role: "follow" } : undefined;
}

function listedPriceOf(listed: Listed): Endpoint["price"] {
  if (listed.price === undefined) return undefined;
  return listed.price === 0 && !listed.extras ? "free" : (options) => priceOf(listed, options);
}

function endpointOf(listed: Listed): Endpoint {
  const { route, bound, when, costWhen, hasOwnRate } = listed;
  return {
    route,
    when: when && ((options) => holds(when, options)),
    price: listedPriceOf(listed),
    bound: bound && boundOf([bound].flat()),
    asksForCost: costWhen && ((options) => holds(costWhen, options)),
    job: jobOf(listed),
    ...(hasOwnRate && { hasOwnRate, slots: () => 0 }),
  };
}

/** An API's docs write a route with the end of its base, as in `/v2/search`. Such a route is taken in both senses. */
function readingsOf(listed: Listed, basePath: string): Listed[] {
  const [methods, path = ""] = listed.route.split(" ");
  const endsOfBase = [...basePath.matchAll(/\//g)].map(({ index }) => basePath.slice(index));
  const repeated = endsOfBase.find((end) => isUnder(end.toLowerCase(), path.toLowerCase()));
  return repeated ? [listed, { ...listed, route: `${methods} ${path.slice(repeated.length) || "/"}` }] : [listed];
}

function refusalOf(
  { refusals = [], outOfCredits = [] }: Definition,
  reply: Reply,
  message?: string,
): Refusal | undefined {
  const { status, header } = reply;
  const listed = refusals.find(
    (each) => each.status === status && (!each.says || message?.toLowerCase().includes(each.says.toLowerCase())),
  );
  const cause = listed?.cause ?? (outOfCredits.includes(status) ? "out-of-credits" : undefined);
  // A refused key's error may quote the key.
  if (cause) {
    return { cause, message: cause === "bad-key" ? undefined : message, ...(cause === header?.cause && header) };
  }
  if (status === 402) return { cause: "out-of-credits", message };
  return status === 429 ? { cause: "throttled", ...header, message } : undefined;
}

/** Only a preset's balance can be read by us, since the extension may connect to no other host. */
export function define(definition: Definition, kind: "preset" | "defined"): Provider {
  const { id, name, base, site, key = { header: "authorization" }, jobs, requestId, ratesByEndpoint } = definition;
  const { origin } = new URL(base);
  const basePath = base.slice(origin.length);
  const endpoints = (definition.endpoints ?? []).flatMap((listed) => readingsOf(listed, basePath));
  const errorPaths = definition.error ? [definition.error] : USUAL_ERROR_PATHS;
  const distinct = (paths: (string | undefined)[]) => [...new Set(paths)].flatMap((path) => path ?? []);

  /** An endpoint's own come before the API's. */
  function sourcesFor(endpointName: string | undefined): Sources {
    const [method = "", path] = endpointName?.split(" ") ?? [];
    const own = endpoints.find(({ route }) => route.endsWith(` ${path}`) && route.split(/[| ]/).includes(method));
    return { ...own, cost: own?.cost ?? definition.cost, balance: own?.balance ?? definition.balance };
  }

  return {
    id,
    name,
    kind,
    origin,
    basePath,
    ownHosts: site ? [new URL(site).hostname] : [],
    accountUrl: site,
    keyPlaces: [key].flat(),
    keyPrefix: definition.keyPrefix ?? "",
    requestIdHeader: requestId?.header,
    rateWindowMs: 60_000,
    rateOfEndpointIn: ratesByEndpoint && ((message) => rateNamedIn(message, ratesByEndpoint.countAfter)),
    serverErrorsAreFree: definition.serverErrorsAreFree ?? false,
    onlyEndpoints: definition.onlyEndpoints,
    mayPassZero: definition.mayPassZero,
    balanceLagMs: (definition.balanceLagSeconds ?? 0) * 1_000,
    usage: kind === "preset" && definition.usage ? { path: definition.usage, takesSlot: false } : undefined,
    endpoints: endpoints.map(endpointOf),
    fields: distinct([
      ...[definition, ...endpoints].flatMap(bodyPathsOf),
      ...errorPaths,
      requestId?.body,
      jobs?.id,
      jobs?.status,
    ]),
    paidFields: distinct([definition, ...endpoints.filter(({ price }) => price !== 0)].flatMap(bodyPathsOf)),
    readHeaders: (header, endpointName) => figuresInHeaders(sourcesFor(endpointName), header),
    readBody(fields, endpointName) {
      const figures = figuresInBody(sourcesFor(endpointName), fields);
      const pending = jobs && !jobs.ended.includes(String(fields[jobs.status]));
      return {
        ...figures,
        requestId: asId(requestId?.body && fields[requestId.body]),
        job: jobs && { ids: asIds(fields[jobs.id]), credits: figures.credits, pending },
      };
    },
    readRefusal: (reply) =>
      refusalOf(definition, reply, errorPaths.map((path) => asText(reply.fields[path])).find(Boolean)),
    errorBody: (message) =>
      (definition.error ?? "error")
        .split(".")
        .reduceRight<object | string>((inner, name) => ({ [name]: inner }), message) as object,
    limitWindowMs: definition.rateSeconds && definition.rateSeconds * 1_000,
    advice: definition.advice ?? {},
    clients: [{ name: "Any client", setting: "base URL", path: `/${id}${basePath}` }],
  };
}
