import type { Definition } from "./definition";
import { bodyPathsOf, figuresInBody, figuresInHeaders, type Sources } from "./figures";
import type { Endpoint, Options, Provider, Refusal, Reply } from "./provider";
import { asAmount, asId, asIds, asText, isOff, optionText } from "./values";

type Listed = NonNullable<Definition["endpoints"]>[number];

const USUAL_ERROR_PATHS = ["error", "error.message", "message", "detail"];

/** `true` is met by any value but an off one. Any other is met by itself, in a list too, or as an entry's `type`. */
function meets(option: unknown, wanted: string | number | boolean): boolean {
  if (typeof wanted === "boolean") return option !== undefined && option !== null && isOff(option) !== wanted;
  const isWanted = (each: unknown) => optionText(each).toLowerCase() === String(wanted).toLowerCase();
  return [option].flat().some((each) => isWanted(each) || isWanted(Object(each).type));
}

const holds = (when: Listed["when"], options: Options) =>
  Object.entries(when ?? {}).every(([name, wanted]) =>
    meets(Object.hasOwn(options, name) ? options[name] : null, wanted),
  );

function priceOf({ price = 0, per, extras = [] }: Listed, options: Options): number {
  const counted = per && options[per.option];
  const count = Array.isArray(counted) ? counted.length : (asAmount(counted) ?? 1);
  const each = extras.reduce((total, extra) => total + (holds(extra.when, options) ? extra.price : 0), price);
  return Math.round(each * Math.ceil(count / (per?.every ?? 1)) * 1e6) / 1e6;
}

function jobOf({ route, startsJob, followsJob, endsJob }: Listed): Endpoint["job"] {
  if (startsJob) return { kind: startsJob, role: "start", ...(route.includes("{job}") && { isNamedByPath: true }) };
  if (endsJob) return { kind: endsJob, role: "follow", ends: true };
  return followsJob ? { kind: followsJob, role: "follow" } : undefined;
}

function endpointOf(listed: Listed): Endpoint {
  const { route, price, extras, when, costWhen, hasOwnRate } = listed;
  return {
    route,
    when: when && ((options) => holds(when, options)),
    price: price === undefined ? undefined : price === 0 && !extras ? "free" : (options) => priceOf(listed, options),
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
  if (cause)
    return { cause, message: cause === "bad-key" ? undefined : message, ...(cause === header?.cause && header) };
  if (status === 402) return { cause: "out-of-credits", message };
  return status === 429 ? { cause: "throttled", ...header, message } : undefined;
}

/** Only a preset's balance can be read by us, since the extension may connect to no other host. */
export function define(definition: Definition, kind: "preset" | "defined"): Provider {
  const { id, name, base, site, key = { header: "authorization" }, endpoints = [], jobs, requestId } = definition;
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
    ...{ id, name, kind, origin },
    basePath: base.slice(origin.length),
    ownHosts: site ? [new URL(site).hostname] : [],
    accountUrl: site,
    keyPlaces: [key].flat(),
    keyPrefix: definition.keyPrefix ?? "",
    requestIdHeader: requestId?.header,
    rateWindowMs: 60_000,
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
    advice: definition.advice ?? {},
    clients: [{ name: "Any client", setting: "base URL", path: `/${id}${base.slice(origin.length)}` }],
  };
}
