const MAX_LENGTH = 200;

const PRIVATE_PARTS = [
  // Quoted text. A quote may be left open where the text was cut, and an apostrophe inside a word is no quote.
  /"[^"]*"?|`[^`]*`?|[“„][^”“]*[”“]?|«[^»]*»?|(?<!\w)['‘].*?(?:['’](?!\w)|$)/gs,
  // URLs, and bare hosts and addresses with whatever clings to them.
  /\S*(?::\/\/|%2f|[a-z0-9-]\.[a-z]{2,}|\d+\.\d+\.\d+\.\d+|\?\w+=)\S*/gi,
  // Keys: what follows `Bearer`, a short prefix and a token, or any long run that has a digit.
  /(?<=bearer )\S+|\b[a-z]{2,3}_[\w-]{8,}|(?=[\w-]*\d)[\w-]{16,}/gi,
];

/** A provider's error text may quote the query, the target or the key. */
export function maskMessage(message: string, keyHint: string): string {
  const masked = PRIVATE_PARTS.reduce((text, part) => text.replace(part, "…"), message);
  const words = masked.split(/\s+/).map((word) => (keyHint && word.includes(keyHint) ? "…" : word));
  return words.join(" ").trim().slice(0, MAX_LENGTH);
}
