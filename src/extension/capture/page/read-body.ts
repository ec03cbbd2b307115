import { parseJson, pickFields, readFields } from "../../../core/providers/fields";
import type { Fields } from "../../../core/providers/provider";

/**
 * An API puts its figures before or after its payload, so of a large reply only the members at the two ends are parsed.
 * That is as exact as parsing it all, which is still done where a figure that is needed may lie between them.
 * No library reads JSON from its end, and parsing it all costs a page a hundred times as much (`npm run bench plumbing`).
 */

const END_LENGTH = 2_048;
/** Up to this, parsing it all is as quick. */
export const SHORT_LENGTH = 8 * END_LENGTH;

/** The place of the comma between two of the object's own members that is furthest in from one end, or -1. */
function innermostComma(part: string, step: 1 | -1): number {
  let found = -1;
  let depth = 0;
  let isInString = false;
  for (let at = step > 0 ? 0 : part.length - 1; at >= 0 && at < part.length; at += step) {
    const character = part[at];
    if (character === '"') {
      let before = at;
      while (part[before - 1] === "\\") before--;
      // Backslashes that reach the cut cannot be counted.
      if (before === 0 && step < 0) break;
      if ((at - before) % 2 === 0) isInString = !isInString;
    }
    if (isInString) continue;
    if (character === "{" || character === "[") depth += step;
    else if (character === "}" || character === "]") depth -= step;
    else if (character === "," && depth === 1) found = at;
  }
  return found;
}

/** The fields among the whole members at the start and the end of a JSON object. */
function fieldsAtEnds(head: string, tail: string, paths: readonly string[]): Fields {
  if (!/^\s*\{/.test(head) || !tail.trimEnd().endsWith("}")) return {};
  const headEnd = innermostComma(head, 1);
  const tailStart = innermostComma(tail, -1);
  const first = headEnd < 0 ? {} : parseJson(`${head.slice(0, headEnd)}}`);
  const last = tailStart < 0 ? {} : parseJson(`{${tail.slice(tailStart + 1)}`);
  return first && last ? pickFields({ ...first, ...last }, paths) : {};
}

export interface Wanted {
  fields: readonly string[];
  /** With these, the others do not matter. */
  needed: readonly string[];
}

const missingFrom = (found: Fields, { needed }: Wanted) => needed.filter((path) => !Object.hasOwn(found, path));

export function readText(text: string, wanted: Wanted): Fields {
  if (text.length <= SHORT_LENGTH) return readFields(text, wanted.fields);
  const found = fieldsAtEnds(text.slice(0, END_LENGTH), text.slice(-END_LENGTH), wanted.fields);
  // A search is many times quicker than parsing, and a name that is nowhere is no field.
  const mayBeBetween = (path: string) => text.includes(`${path.slice(path.lastIndexOf(".") + 1)}"`);
  return missingFrom(found, wanted).some(mayBeBetween) ? readFields(text, wanted.fields) : found;
}

/** The first or the last bytes of a body that is in chunks. */
function endOf(chunks: readonly Uint8Array[], step: 1 | -1): Uint8Array[] {
  const taken: Uint8Array[] = [];
  let left = END_LENGTH;
  for (const chunk of step > 0 ? chunks : chunks.toReversed()) {
    if (left <= 0) break;
    taken.push(step > 0 ? chunk.subarray(0, left) : chunk.subarray(-left));
    left -= chunk.length;
  }
  return step > 0 ? taken : taken.reverse();
}

function decode(chunks: readonly Uint8Array[]): string {
  const decoder = new TextDecoder();
  return chunks.map((chunk) => decoder.decode(chunk, { stream: true })).join("");
}

export function readBytes(chunks: readonly Uint8Array[], size: number, wanted: Wanted): Fields {
  const found = size > SHORT_LENGTH && fieldsAtEnds(decode(endOf(chunks, 1)), decode(endOf(chunks, -1)), wanted.fields);
  return found && missingFrom(found, wanted).length === 0 ? found : readText(decode(chunks), wanted);
}

export async function readBlob(blob: Blob, wanted: Wanted): Promise<Fields> {
  const ends = blob.size > SHORT_LENGTH && [blob.slice(0, END_LENGTH).text(), blob.slice(-END_LENGTH).text()];
  const [head = "", tail = ""] = await Promise.all(ends || []);
  const found = fieldsAtEnds(head, tail, wanted.fields);
  return ends && missingFrom(found, wanted).length === 0 ? found : readText(await blob.text(), wanted);
}
