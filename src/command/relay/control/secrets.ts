import { randomBytes, timingSafeEqual } from "node:crypto";

export const newSecret = (bytes = 24) => randomBytes(bytes).toString("base64url");

/** In a time that does not tell how much of it was right. */
export function isSecret(given: string | undefined, wanted: string): boolean {
  const a = Buffer.from(given ?? "");
  const b = Buffer.from(wanted);
  return a.length === b.length && timingSafeEqual(a, b);
}
