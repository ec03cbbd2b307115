/** Readers for values that come from outside. Each gives undefined for anything implausible. */

const MAX_CALL_COST = 1_000_000;
export const MAX_AMOUNT = 1e12;

/** Stricter than `Number`, which takes an empty text, hexadecimal and exponents. */
const asNumber = (value: unknown) =>
  typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : value;

function numberUpTo(max: number, value: unknown): number | undefined {
  const number = asNumber(value);
  return typeof number === "number" && number >= 0 && number <= max ? Math.abs(number) : undefined;
}

export const asCost = (value: unknown) => numberUpTo(MAX_CALL_COST, value);
export const asAmount = (value: unknown) => numberUpTo(MAX_AMOUNT, value);

/** Below zero means that none is left. */
export function asBalance(value: unknown): number | undefined {
  const number = asNumber(value);
  return typeof number === "number" && number < 0 ? 0 : asAmount(number);
}

export const asText = (value: unknown) => (typeof value === "string" ? value : undefined);

/** An ISO date or time, which is UTC unless it says otherwise. */
export function asInstant(value: unknown): number | undefined {
  const [, date, time = "T00:00", zone = "Z"] =
    /^(2\d{3}-\d\d-\d\d)(T[\d:.]+)?(Z|[+-]\d\d:\d\d)?$/.exec(asText(value) ?? "") ?? [];
  return Date.parse(date + time + zone) || undefined;
}

/** Narrow on purpose: an id is kept, so it must not be able to carry a URL or a sentence. */
export function asId(value: unknown): string | undefined {
  const text = typeof value === "number" ? String(value) : asText(value);
  return text && /^[\w.:-]{1,128}$/.test(text) ? text : undefined;
}

export const asIds = (...values: unknown[]) => values.flatMap((value) => asId(value) ?? []);

/** An object from a request's JSON can throw when it is turned into text or a number. */
export const optionText = (option: unknown) => (typeof option === "object" ? "" : String(option));

export const isOn = (option: unknown) => /^(true|1)$/i.test(optionText(option));
export const isOff = (option: unknown) => /^(false|0)$/i.test(optionText(option));

/** A lone value, or none that could be read, counts as one entry: the call would fail without it. */
export const entryCount = (option: unknown) => (Array.isArray(option) ? option.length : 1);
