import { crc32 } from "node:zlib";
import { parseJson } from "../../../core/providers/fields";

/** A line is `{"number":N,"call":{…},"crc":C}`, where C covers all before it: damage can leave valid JSON behind. */
const sealed = (content: string) => `${content},"crc":${crc32(content)}}`;
const NUMBER_START = '{"number":'.length;

export const toLine = (number: number, call: unknown) => `${sealed(JSON.stringify({ number, call }).slice(0, -1))}\n`;

/** The undamaged lines numbered above `after`, up to `last`. */
export function readNumbered(text: string, after: number, last: number): { number: number; call: unknown }[] {
  const entries: { number: number; call: unknown }[] = [];
  let previous = after;
  for (const line of text.split(/\r?\n/)) {
    const number = Number.parseInt(line.slice(NUMBER_START), 10);
    if (!(number > previous && number <= last)) continue;
    const entry = line === sealed(line.slice(0, line.lastIndexOf(","))) && parseJson(line);
    if (!entry || typeof entry !== "object" || !("call" in entry)) continue;
    entries.push({ number, call: entry.call });
    previous = number;
  }
  return entries;
}

export const readLines = (text: string, after: number, last: number) =>
  readNumbered(text, after, last).map(({ call }) => call);
