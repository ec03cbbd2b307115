import { PROVIDER_IDS, type ProviderId } from "../../providers/registry";
import { sharedKeyId } from "../call/key-id";
import type { Account, Key } from "../records/account";
import type { Call } from "../records/call";
import type { Store } from "./store";

export const MAX_KEY_ACCOUNTS = 200;

const SHARED_KINDS = ["signed-in", "rejected", "other"] as const;
const kindOf = (keyId: string) => SHARED_KINDS.find((kind) => keyId.split(":")[1] === kind) ?? "key";

/** Which key belongs to which account. An account's id is that of one of its keys. */
export class Accounts {
  readonly #store: Store;
  readonly #newId: () => string;
  readonly #byId = new Map<string, Account>();
  readonly #byKeyId = new Map<string, Account>();

  constructor(store: Store, newId: () => string) {
    this.#store = store;
    this.#newId = newId;
  }

  async load(): Promise<void> {
    const stored = await this.#store.query("accounts");
    this.#byId.clear();
    this.#byKeyId.clear();
    for (const account of stored) this.#index(account);
  }

  all = () => [...this.#byId.values()];
  byId = (id: string) => this.#byId.get(id);
  ofKey = (keyId: string) => this.#byKeyId.get(keyId);
  key = (keyId: string) => this.ofKey(keyId)?.keys.find(({ id }) => id === keyId);

  /** The accounts that draw on one balance. The first holds its record. */
  poolOf(account: Account): [Account, ...Account[]] {
    const holder = this.byId(account.sharesBalanceWith ?? account.id) ?? account;
    return [holder, ...this.all().filter(({ sharesBalanceWith }) => sharesBalanceWith === holder.id)];
  }

  isFull = () => this.all().filter(({ kind }) => kind === "key").length >= MAX_KEY_ACCOUNTS;

  save(account: Account): void {
    this.#index(account);
    this.#store.put("accounts", account);
  }

  remove(account: Account): void {
    this.#byId.delete(account.id);
    for (const { id } of account.keys) if (this.ofKey(id) === account) this.#byKeyId.delete(id);
    this.#store.delete("accounts", account.id);
  }

  newKey = (id: string, hint: string): Key => ({ id, hint, book: this.#newId(), calls: 0, worked: false });

  /** The key and its account, made if need be. */
  admit(provider: ProviderId, keyId: string, hint: string, at: number): { account: Account; key: Key } {
    const key = this.key(keyId) ?? this.newKey(keyId, hint);
    const account = this.ofKey(keyId) ?? {
      id: keyId,
      provider,
      kind: kindOf(keyId),
      keys: [key],
      firstSeenAt: at,
      alerted: {},
    };
    if (kindOf(keyId) === "key") key.hint ||= hint;
    else key.hint = "";
    account.firstSeenAt = Math.min(account.firstSeenAt, at);
    this.save(account);
    return { account, key };
  }

  /** Gives totals an account again after its record was damaged. The key's next call brings back the hint. */
  readmit(keyId: string, at: number): void {
    const provider = PROVIDER_IDS.find((id) => keyId.startsWith(`${id}:`));
    if (provider && !this.ofKey(keyId)) this.admit(provider, keyId, "", at).key.worked = true;
  }

  /** The key that a call is booked to: its own, or one of the shared ones. */
  keyIdFor(call: Call): string {
    const key = this.key(call.keyId);
    if (!key && call.signedInKeyId) return call.signedInKeyId;
    const kind = kindOf(call.keyId);
    if (call.status === 401 && (kind === "other" || (kind === "key" && !key?.worked))) {
      return sharedKeyId(call.provider, "rejected");
    }
    return !key && kind === "key" && this.isFull() ? sharedKeyId(call.provider, "other") : call.keyId;
  }

  /** Takes back a call. An account that it alone had brought into being goes with it. */
  release(keyId: string): void {
    const account = this.ofKey(keyId);
    const key = this.key(keyId);
    if (!account || !key) return;
    key.calls = Math.max(0, key.calls - 1);
    if (key.calls === 0 && !key.worked && account.keys.length === 1) this.remove(account);
    else this.save(account);
  }

  #index(account: Account): void {
    this.#byId.set(account.id, account);
    for (const { id } of account.keys) this.#byKeyId.set(id, account);
  }
}
