import * as v from "valibot";
import { spellBase, withScheme } from "./base-url";
import { DEFINITION_TOO_LONG, isBodyPath, MAX_DEFINITION_FILE_BYTES, parseJson } from "./fields";
import { CAUSES } from "./provider";

// The format in which users describe an API, and in which the presets are written. `docs/definitions.md` is its reference.

const MAX_DEFINITION_LENGTH = 20_000;
const MAX_ENDPOINTS = 100;
const MAX_LIST_LENGTH = 20;
const MAX_BASE_LENGTH = 200;

const text = (maxLength: number) =>
  v.pipe(
    v.string("must be text"),
    v.trim(),
    v.nonEmpty("is empty"),
    v.maxLength(maxLength, `can have at most ${maxLength} characters`),
    v.regex(/^\P{Cc}*$/u, "must be one line"),
  );

const between = (least: number, most: number) => {
  const fault = `must be a number from ${least} to ${most}`;
  return v.pipe(v.number(fault), v.minValue(least, fault), v.maxValue(most, fault));
};

const list = <Item extends v.GenericSchema>(item: Item, most = MAX_LIST_LENGTH) =>
  v.pipe(v.array(item, "must be a list"), v.maxLength(most, `can have at most ${most} entries`));

function faultOfRecord({ expected }: { expected: string | null }): string {
  if (expected === "never") return "is not a field of a definition";
  return expected === "Object" ? "must be an object" : "is missing";
}

const record = <Entries extends v.ObjectEntries>(entries: Entries) => v.strictObject(entries, faultOfRecord);

const oneOrMore = <Item extends v.GenericSchema>(item: Item) =>
  v.lazy((given) => (Array.isArray(given) ? list(item) : item));

const namesOne = <Given extends object>(...names: (keyof Given & string)[]) =>
  v.check<Given, string>(
    (given) => names.filter((name) => given[name] !== undefined).length === 1,
    `must name one of: ${names.join(", ")}`,
  );

const Flag = v.optional(v.boolean("must be true or false"));
const Status = v.pipe(between(400, 599), v.integer("must be a whole number"));
const Cause = v.picklist(CAUSES, `must be one of: ${CAUSES.join(", ")}`);
const HeaderName = v.pipe(text(100), v.regex(/^[\w-]+$/, "is not a header's name"), v.toLowerCase());

const WebAddress = v.pipe(
  text(MAX_BASE_LENGTH),
  v.transform(withScheme),
  v.check(
    (url) => /^https?:\/\/\S+$/i.test(url) && URL.canParse(url),
    "must be an HTTP URL, such as https://api.example.com",
  ),
  v.check((url) => /^([\w.-]+|\[[\da-f:]+\])$/.test(URL.parse(url)?.hostname ?? ""), "must be a plain host, with no *"),
);

/** No message repeats it, since a pasted URL may hold a key. */
export const BaseSchema = v.pipe(
  WebAddress,
  v.check((url) => !/[?#@]/.test(url), "must end with its path, and hold no query, key or password"),
  v.transform((url) => spellBase(new URL(url))),
  v.regex(/^https?:\/\/[^/]+[\w.~:,=+/-]*$/, "must have a plain path, with no * or {…}"),
  v.maxLength(MAX_BASE_LENGTH, `can have at most ${MAX_BASE_LENGTH} characters`),
);

const BodyPath = v.pipe(
  text(100),
  v.transform((path) => path.replace(/^\$\./, "")),
  v.check(isBodyPath, "must be a path of names, such as meta.cost. It cannot lead into a list"),
);

const KeyPlace = v.pipe(
  record({ header: v.optional(HeaderName), query: v.optional(text(100)), body: v.optional(text(100)) }),
  namesOne("header", "query", "body"),
  v.check(({ header }) => header !== "cookie", "cannot be a cookie"),
);

const SOURCE = { body: v.optional(BodyPath), header: v.optional(HeaderName) };
const Source = v.pipe(record(SOURCE), namesOne("body", "header"));
const BalanceSource = v.pipe(
  record({ ...SOURCE, less: v.optional(BodyPath) }),
  namesOne("body", "header"),
  v.check(({ body, less }) => !less || !!body, "can have less only beside body"),
);

const METHOD = "(GET|POST|PUT|PATCH|DELETE|HEAD)";
const Route = v.pipe(
  text(120),
  v.transform((route) => route.replace(/^(\S+)\s+/, (_, methods: string) => `${methods.toUpperCase()} `)),
  v.regex(
    new RegExp(`^${METHOD}(\\|${METHOD})* (?=/)(/([\\w.~:-]+|\\{\\w+\\}))*(/\\*?)?$`),
    "must be a method and a path below the base, such as GET /status/{id}",
  ),
);

const Price = between(0, 1_000_000);
const When = v.record(
  text(100),
  v.union([v.string(), v.number(), v.boolean()], "must be a plain value"),
  "must be an object",
);

const UsedOfLimit = record({ used: BodyPath, limit: BodyPath });

const Extra = v.pipe(
  record({
    when: v.optional(When),
    at: v.optional(record({ option: text(100), hosts: list(v.pipe(text(100), v.toLowerCase())) })),
    price: Price,
  }),
  namesOne("when", "at"),
);

const Count = between(1, 1_000_000);
const PRICING = {
  price: v.optional(Price),
  per: v.optional(
    record({ option: text(100), times: v.optional(text(100)), every: v.optional(Count), default: v.optional(Count) }),
  ),
  extras: v.optional(list(Extra)),
};

const Endpoint = record({
  route: Route,
  when: v.optional(When),
  ...PRICING,
  bound: v.optional(oneOrMore(record({ ...PRICING, price: Price }))),
  cost: v.optional(oneOrMore(Source)),
  costWhen: v.optional(When),
  balance: v.optional(BalanceSource),
  renews: v.optional(BodyPath),
  planSize: v.optional(BodyPath),
  overage: v.optional(UsedOfLimit),
  keyLimit: v.optional(UsedOfLimit),
  hasOwnRate: Flag,
  startsJob: v.optional(text(40)),
  followsJob: v.optional(text(40)),
  endsJob: v.optional(text(40)),
});

export const DefinitionSchema = record({
  id: v.pipe(
    text(32),
    v.toLowerCase(),
    v.regex(/^[a-z\d][\w-]*$/, "can have only letters, digits, hyphens and underscores"),
  ),
  name: text(40),
  base: BaseSchema,
  site: v.optional(WebAddress),
  key: v.optional(oneOrMore(KeyPlace)),
  keyPrefix: v.optional(text(20)),
  cost: v.optional(Source),
  balance: v.optional(BalanceSource),
  balanceLagSeconds: v.optional(between(0, 300)),
  mayPassZero: Flag,
  usage: v.optional(v.pipe(text(100), v.regex(/^(\/[\w.-]+)+$/, "must be a path, such as /usage"))),
  requestId: v.optional(Source),
  endpoints: v.optional(list(Endpoint, MAX_ENDPOINTS)),
  onlyEndpoints: Flag,
  jobs: v.optional(record({ id: BodyPath, status: BodyPath, ended: list(text(40)) })),
  error: v.optional(BodyPath),
  outOfCredits: v.optional(list(Status)),
  refusals: v.optional(list(record({ status: Status, says: v.optional(text(100)), cause: Cause }))),
  ratesByEndpoint: v.optional(record({ countAfter: v.optional(text(100)) })),
  serverErrorsAreFree: Flag,
  rateSeconds: v.optional(between(1, 86_400)),
  advice: v.optional(v.record(Cause, text(200), "must be an object")),
});

export type Definition = v.InferOutput<typeof DefinitionSchema>;

/** From an object, or from the text of a file. `fault` names the field. */
export function readDefinition(given: unknown): { definition: Definition } | { fault: string } {
  // Trimming also removes a byte order mark.
  const json = typeof given === "string" ? given.trim() : (JSON.stringify(given) ?? "");
  if (json.length > MAX_DEFINITION_FILE_BYTES) return { fault: DEFINITION_TOO_LONG };
  const value = parseJson(json);
  if (typeof value !== "object" || !value || Array.isArray(value)) {
    return { fault: "A definition must be one JSON object, saved as UTF-8. Check its quotes and commas." };
  }
  const { success, output, issues } = v.safeParse(DefinitionSchema, value, { abortEarly: true });
  if (!success) return { fault: `"${v.getDotPath(issues[0])?.slice(0, 80)}" ${issues[0].message}.` };
  const namesJob = output.endpoints?.some(({ startsJob, followsJob, endsJob }) => startsJob ?? followsJob ?? endsJob);
  if (namesJob && !output.jobs) {
    return { fault: '"jobs" is missing, and an endpoint starts or follows one.' };
  }
  return JSON.stringify(output).length > MAX_DEFINITION_LENGTH
    ? { fault: DEFINITION_TOO_LONG }
    : { definition: output };
}
