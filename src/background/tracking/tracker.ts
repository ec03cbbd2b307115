import { keyHintOf } from "../../core/call/key-hint";
import { keyIdOf } from "../../core/call/key-id";
import { parseKey } from "../../core/input/parse-pasted";
import { MAX_KEY_ACCOUNTS } from "../../core/ledger/accounts";
import type { Ledger } from "../../core/ledger/ledger";
import { isFresh, quietAt, readingDueAt } from "../../core/ledger/reading-schedule";
import { UserError } from "../../core/user-error";
import { type ProviderId, providerById } from "../../providers/registry";
import type { Books } from "../books";
import { Wakeup } from "../wakeup";
import { readUsage } from "./read-usage";
import { bookReading, refuseForeignKey, setTracking, trackedKeys } from "./tracked-keys";

/** Keeps the balances of tracked keys fresh. Each key has at most one reading under way, and waits for no other. */
export class Tracker {
  readonly #wakeup = new Wakeup("readings", () => this.readDue());
  readonly #underWay = new Map<string, Promise<void>>();

  constructor(private readonly books: Books) {}

  async track(providerId: ProviderId, pasted: string): Promise<void> {
    const provider = providerById(providerId);
    if (!provider.usage) throw new UserError(`${provider.name}'s API gives no balance. Type it in instead.`);
    const key = parseKey(pasted);
    const keyId = keyIdOf(providerId, key);
    await this.books.read((ledger) => {
      refuseForeignKey(ledger, provider, key);
      if (!ledger.accounts.key(keyId) && ledger.accounts.isFull()) {
        throw new UserError(`There are ${MAX_KEY_ACCOUNTS} accounts already. Delete one first.`);
      }
    });
    const reading = await readUsage(provider, key);
    // A throttled key is a good one, and its balance will come later.
    if (!reading.reply && reading.status !== 429) throw new UserError(`${reading.error} The key was not kept.`);
    await this.books.change((ledger) => {
      ledger.accounts.admit(providerId, keyId, keyHintOf(key), ledger.now());
      this.keep(ledger, keyId, key);
      return bookReading(ledger, keyId, reading);
    });
  }

  keep(ledger: Ledger, keyId: string, key: string): void {
    const account = ledger.accounts.ofKey(keyId);
    if (!account || !providerById(account.provider).usage) return;
    account.keepNextKey = undefined;
    ledger.store.put("secrets", { id: keyId, value: key });
    setTracking(ledger, keyId, { active: true, triedAt: 0, failures: 0 });
    void this.readDue();
  }

  async untrack(keyId: string): Promise<void> {
    await this.books.change((ledger) => {
      if (!ledger.accounts.key(keyId)) throw new UserError("There is no such key.");
      setTracking(ledger, keyId, undefined);
    });
    void this.readDue();
  }

  /** At the user's request, so it waits for nothing. */
  async readStale(): Promise<void> {
    const stale = await this.books.read((ledger) =>
      trackedKeys(ledger).filter(({ tracking }) => !isFresh(tracking, ledger.now())),
    );
    await Promise.all(stale.map(({ id }) => this.#read(id)));
  }

  /** Starts the automatic readings that are due, and sets the time of the next. `early` brings healthy keys forward. */
  async readDue({ early = false } = {}): Promise<void> {
    const readings: Promise<void>[] = [];
    const schedule = (ledger: Ledger) => {
      const now = ledger.now();
      const { paused, readEveryMinutes } = ledger.profile.settings;
      const keys = paused ? [] : trackedKeys(ledger).filter(({ id }) => !this.#underWay.has(id));
      const instants = keys.flatMap(({ account, id, tracking }) => {
        const isBroughtForward = early && tracking.failures === 0 && !isFresh(tracking, now);
        const dueAt = isBroughtForward ? now : readingDueAt(tracking, readEveryMinutes, now);
        if (dueAt > now) return dueAt;
        const wantedAt = Math.min(tracking.wantedAt ?? now, now);
        setTracking(ledger, id, { ...tracking, wantedAt });
        const at = quietAt(ledger, account, wantedAt, now);
        if (at > now) return at;
        readings.push(this.#read(id));
        return [];
      });
      this.#wakeup.set(Math.min(...instants));
    };
    // A storage failure shows in the report.
    await this.books.read(schedule).catch(() => {});
    await Promise.allSettled(readings);
  }

  #read(keyId: string): Promise<void> {
    const reading =
      this.#underWay.get(keyId) ??
      this.#readOnce(keyId)
        .finally(() => this.#underWay.delete(keyId))
        .then(() => void this.readDue());
    this.#underWay.set(keyId, reading);
    return reading;
  }

  async #readOnce(keyId: string): Promise<void> {
    const [account, secret] = await this.books.read(
      async ({ accounts, store }) => [accounts.ofKey(keyId), await store.get("secrets", keyId)] as const,
    );
    const reading =
      account && secret
        ? await readUsage(providerById(account.provider), secret.value)
        : { status: 401, error: "The stored key was lost. Paste it again." };
    await this.books.change((ledger) => bookReading(ledger, keyId, reading));
  }
}
