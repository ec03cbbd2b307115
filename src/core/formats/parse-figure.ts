import { MAX_AMOUNT } from "../providers/values";
import { UserError } from "../utilities/errors";

const MAX_LENGTH = 60;

/** `1,250`, `1 250`, `1'250` and India's `1,25,000`, with an optional fraction after a point. */
const GROUPED = /^[1-9]\d{0,2}([, '’_])(?:\d{2,3}\1)*\d{3}(?:\.\d+)?$/;
/** `1.250.000`, `1.250,50` and `1 250,50`. */
const CONTINENTAL = /^[1-9]\d{0,2}(?:(?:\.\d{3}){2,}|(?:[. ]\d{3})+,\d{1,2})$/;

function parseText(typed: string, kind: "credits" | "money"): number {
  if (typed.trim().length > MAX_LENGTH) throw new UserError("That is too long to be a number.");
  const text = typed
    .trim()
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .trim()
    .replace(kind === "money" ? /^(?:us)?\$\s*|\s*(?:\$|usd)$/gi : /\s*credits?(?: left| remaining)?$/i, "");
  const ambiguous = (readings: string) =>
    new UserError(`“${text}” could mean ${readings}. Type it without a separator.`);

  const [, short, scale] = /^(\d+(?:\.\d{1,2})?|\d+,\d{1,2}|0?\.\d+) ?([km])$/i.exec(text) ?? [];
  if (short && scale) return Number(`${short.replace(",", ".")}e${scale.toLowerCase() === "k" ? 3 : 6}`);

  // A price per thousand is often under ten dollars, so there a comma before three digits is as doubtful as a point.
  const [, whole, separator, part = ""] = /^([1-9]\d{0,2})([.,])(\d{3})$/.exec(text) ?? [];
  if (whole && (kind === "money" ? separator === "," : separator === ".")) {
    throw ambiguous(`${whole}${part} or ${Number(`${whole}.${part}`)}`);
  }
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  if (GROUPED.test(text)) return Number(text.replace(/[^\d.]/g, ""));
  if (CONTINENTAL.test(text)) return Number(text.replace(/[. ]/g, "").replace(",", "."));
  if (/^\d+,\d+$/.test(text)) {
    if (kind === "money") return Number(text.replace(",", "."));
    throw ambiguous(`${text.replace(",", ".")}, or a larger number with a digit missing`);
  }
  if (/^[-−]/.test(text)) throw new UserError("The number cannot be negative.");
  const example = kind === "money" ? "4.50" : "1250";
  throw new UserError(`${text ? `“${text}” is not a number. ` : ""}Enter a number such as ${example}.`);
}

/** A number as people type or paste it. Never guesses between two readings. */
export function parseFigure(input: number | string, kind: "credits" | "money" = "credits"): number {
  const figure = typeof input === "number" ? input : parseText(input, kind);
  if (figure < 0) throw new UserError("The number cannot be negative.");
  if (!(figure <= MAX_AMOUNT)) throw new UserError("That number is too large.");
  return Math.abs(figure);
}
