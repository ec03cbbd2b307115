import { bytesToHex, concatBytes, hexToBytes } from "@noble/hashes/utils.js";
import { type Database, VAULT } from "../storage/database";

const CIPHER = "AES-GCM";
const NONCE_BYTES = 12;
const KEY_ID = "key";

/** Encrypts tracked keys and the pairing code, so that no file holds one as text. `docs/privacy.md` says what that is worth. */
export class Vault {
  constructor(private readonly database: () => Promise<Database>) {}

  seal = async (text: string): Promise<string> => {
    const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const sealed = await crypto.subtle.encrypt({ name: CIPHER, iv }, await this.#key(), new TextEncoder().encode(text));
    return bytesToHex(concatBytes(iv, new Uint8Array(sealed)));
  };

  /** Undefined if it is damaged, or the vault's own key was lost. */
  async open(sealed: string): Promise<string | undefined> {
    const key: CryptoKey | undefined = await (await this.database()).get(VAULT, KEY_ID);
    try {
      const bytes = hexToBytes(sealed);
      const cipher = { name: CIPHER, iv: bytes.slice(0, NONCE_BYTES) };
      return key && new TextDecoder().decode(await crypto.subtle.decrypt(cipher, key, bytes.slice(NONCE_BYTES)));
    } catch {
      return undefined;
    }
  }

  /** Made before the transaction, which could not wait for it. */
  async #key(): Promise<CryptoKey> {
    const made = await crypto.subtle.generateKey({ name: CIPHER, length: 256 }, false, ["encrypt", "decrypt"]);
    const { store, done } = (await this.database()).transaction(VAULT, "readwrite");
    const kept: CryptoKey | undefined = await store.get(KEY_ID);
    await Promise.all([kept ?? store.put(made, KEY_ID), done]);
    return kept ?? made;
  }
}
