import { roundCredits, sum } from "../utilities/lists";
import type { Definition } from "./definition";
import { bodyPathsOf, figuresInBody, figuresInHeaders, type Sources } from "./figures";
import type { Endpoint, Options, Provider, Refusal, Reply } from "./provider";
import { asAmount, asId, asIds, asText, isOff, optionText } from "./values";

type Listed = NonNullable<Definition["endpoints"]>[number];
type Pricing = Pick<Listed, "price" | "per" | "extras">;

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

function priceOf({ price = 0, per, extras = [] }: Pricing, options: Options): number {
  const counted = per && optionAt(options, per.option);
  const count = Array.isArray(counted) ? counted.length : (asAmount(counted) ?? per?.default ?? 1);
  const each = extras.reduce((total, extra) => total + (holds(extra.when, options) ? extra.price : 0), price);
  return roundCredits(each * Math.ceil(count / (per?.every ?? 1)));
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
  const { id, name, base, site, key = { header: "authorization" }, endpoints = [], jobs, requestId } = definition;
  const { ratesByEndpoint } = definition;
  const { origin } = new URL(base);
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
    basePath: base.slice(origin.length),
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
    clients: [{ name: "Any client", setting: "base URL", path: `/${id}${base.slice(origin.length)}` }],
  };
}
