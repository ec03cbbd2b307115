import type { HeaderList } from "../../../core/providers/requests";

/** These describe one connection, not the message. */
const HOP_BY_HOP = new Set([
  "connection",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** From the flat list of names and values that keeps their case, order and repeats. */
export function toPairs(raw: readonly (string | Buffer)[]): HeaderList {
  const pairs: [string, string][] = [];
  const text = (index: number) => raw[index]?.toString("latin1") ?? "";
  for (let index = 0; index < raw.length; index += 2) pairs.push([text(index), text(index + 1)]);
  return pairs;
}

/** The headers that go on to the next hop, as a flat list. */
export function endToEnd(headers: HeaderList, alsoDropped: readonly string[] = []): string[] {
  const dropped = [...alsoDropped];
  for (const [name, value] of headers) {
    if (name.toLowerCase() === "connection") dropped.push(...value.toLowerCase().split(/\s*,\s*/));
  }
  const kept: string[] = [];
  for (const [name, value] of headers) {
    if (!HOP_BY_HOP.has(name.toLowerCase()) && !dropped.includes(name.toLowerCase())) kept.push(name, value);
  }
  return kept;
}

/** The name and password in a header of basic authorization. Empty for any other. */
export const loginIn = (value: string) =>
  /^basic /i.test(value) ? Buffer.from(value.slice("basic ".length), "base64").toString("latin1") : "";
