import { keyHintOf } from "../../core/call/key-hint";
import { keyIdOf } from "../../core/call/key-id";
import { parseKey } from "../../core/input/parse-pasted";
import { MAX_KEY_ACCOUNTS } from "../../core/ledger/accounts";
import type { Ledger } from "../../core/ledger/ledger";
import { isFresh, quietAt, readingDueAt } from "../../core/ledger/reading-schedule";
import { recordUsage } from "../../core/ledger/readings";
import type { Tracking } from "../../core/records/account";
import { UserError } from "../../core/user-error";
import { type KnownProvider, PROVIDERS, type ProviderId, providerById } from "../../providers/registry";
import type { Books } from "../books";
import { Wakeup } from "../wakeup";
import { readUsage, type UsageReading } from "./read-usage";

const trackedKeys = ({ accounts }: Ledger) =>
  accounts
    .all()
    .flatMap((account) =>
      account.keys.flatMap(({ id, tracking }) => (tracking?.active ? { account, id, tracking } : [])),
    );

/** The whole key is stored for exactly as long as it is tracked. */
function setTracking(ledger: Ledger, keyId: string, tracking: Tracking | undefined): void {
  const [account, key] = [ledger.accounts.ofKey(keyId), ledger.accounts.key(keyId)];
  if (!tracking?.active) ledger.store.delete("secrets", keyId);
  if (!account || !key) return;
  key.tracking = tracking;
  ledger.accounts.save(account);
}

async function book(ledger: Ledger, keyId: string, { status, reply, error }: UsageReading): Promise<void> {
  const key = ledger.accounts.key(keyId);
  // It may have been stopped or erased while the reading was under way.
  if (!key?.tracking?.active) return;
  key.worked ||= reply !== undefined;
  const failures = error ? key.tracking.failures + 1 : 0;
  setTracking(ledger, keyId, { active: status !== 401, triedAt: ledger.now(), failures, error });
  if (reply) await recordUsage(ledger, keyId, reply.facts, reply.span);
}

/** A key is sent only to its own provider, even when it is pasted into the wrong box. */
function refuseForeignKey(ledger: Ledger, provider: KnownProvider, key: string): void {
  const looksForeign = (other: KnownProvider) => key.startsWith(other.keyPrefix) && !key.startsWith(provider.keyPrefix);
  const isKnownAs = ({ id }: KnownProvider) => ledger.accounts.key(keyIdOf(id, key))?.worked;
  if (!isKnownAs(provider) && PROVIDERS.some((other) => looksForeign(other) || isKnownAs(other))) {
    throw new UserError(`That looks like another provider's key, so it was not sent to ${provider.name}.`);
  }
}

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
      return book(ledger, keyId, reading);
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
    await this.books.change((ledger) => book(ledger, keyId, reading));
  }
}
