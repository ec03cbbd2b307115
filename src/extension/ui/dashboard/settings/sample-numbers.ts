import { isBodyPath, MAX_BODY_BYTES, parseJson } from "../../../../core/providers/fields";
import { asBalance } from "../../../../core/providers/values";

const MAX_CHOICES = 200;
const MAX_DEPTH = 8;

export interface SampleNumber {
  source: { body: string } | { header: string };
  value: string;
}

/** A list's entries are left out, since no path can lead into one. */
function* numbersIn(json: unknown, names: string[]): Generator<SampleNumber> {
  const body = names.join(".");
  if (typeof json !== "object") {
    if (asBalance(json) !== undefined && isBodyPath(body)) yield { source: { body }, value: String(json) };
  } else if (json && !Array.isArray(json) && names.length < MAX_DEPTH) {
    for (const [name, value] of Object.entries(json)) {
      if (!name.includes(".")) yield* numbersIn(value, [...names, name]);
    }
  }
}

/** The numbers in a pasted reply: its JSON, or its headers and then its JSON, as `curl -i` prints them. */
export function readSample(pasted: string): { numbers: SampleNumber[]; fault?: string } {
  if (pasted.length > MAX_BODY_BYTES) return { numbers: [], fault: "A sample can have at most 32 MB." };
  const text = pasted.trim();
  const start = text.search(/^\s*[{[]/m);
  const [head, body] = start < 0 ? [text, ""] : [text.slice(0, start), text.slice(start)];
  const json = parseJson(body);
  const numbers: SampleNumber[] = [];
  for (const number of numbersIn(json, [])) {
    numbers.push(number);
    if (numbers.length >= MAX_CHOICES) break;
  }
  for (const [, header = "", value = ""] of head.slice(0, 20_000).matchAll(/^(?:< )?([\w-]+): *(-?[\d.]+) *\r?$/gm)) {
    if (header.toLowerCase() !== "content-length") numbers.push({ source: { header: header.toLowerCase() }, value });
  }
  if (body && json === undefined) {
    return { numbers, fault: "That is not whole JSON. Paste the reply from its start to its end." };
  }
  return { numbers, fault: text && numbers.length === 0 ? "That reply has no number outside a list." : undefined };
}
