import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

const SHORT_HASH_LENGTH = 16;

/** Unsalted, so that the relay, the browser and a backup all name the same key. */
export const keyIdOf = (provider: string, key: string) => `${provider}:${bytesToHex(sha256(utf8ToBytes(key)))}`;

/** Recognises a repeat of the same text or bytes, and reveals nothing without the salt. */
export function saltedHash(salt: string, text: string, bytes: readonly Uint8Array[] = []): string {
  const hash = sha256.create().update(utf8ToBytes(`${salt}\n${text}\n`));
  for (const chunk of bytes) hash.update(chunk);
  return bytesToHex(hash.digest()).slice(0, SHORT_HASH_LENGTH);
}
