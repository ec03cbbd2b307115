import { MAX_KEYS } from "../../core/engine/changes/intake";
import type { Engine } from "../../core/engine/engine";
import { parseKey } from "../../core/formats/parse-pasted";
import { keyIdOf } from "../../core/metering/key-id";
import { readUsage, type UsageReading } from "../../core/metering/read-usage";
import type { Provider } from "../../core/providers/provider";
import { keyHintOf } from "../../core/providers/requests";
import type { Tracking } from "../../core/records/key";
import { UserError } from "../../core/utilities/errors";
import type { EngineQueue } from "./engine-queue";
import { isFresh, quietAt, readingDueAt } from "./reading-schedule";
import type { Vault } from "./vault";
import { Wakeup } from "./wakeup";

const KEY_LOST: UsageReading = { status: 401, error: "The stored key was lost. Paste it again." };

const trackedKeys = async (engine: Engine) => (await engine.watching()).tracking().filter(({ secret }) => secret);

const trackingOf = async (engine: Engine, keyId: string) => (await trackedKeys(engine)).find(({ id }) => id === keyId);

const providerOf = async (engine: Engine, keyId: string) =>
  (await engine.watching()).providers.find(({ id, isOff }) => !isOff && keyId.startsWith(`${id}:`));

async function accountOf(engine: Engine, keyId: string) {
  const { figures } = await engine.report();
  return figures.accounts.find(({ keys }) => keys.some(({ id }) => id === keyId));
}

/** The whole key is stored for exactly as long as it is tracked, and a refusal ends that. */
async function takeReading(engine: Engine, keyId: string, { status, reply, error }: UsageReading): Promise<void> {
  const before = await trackingOf(engine, keyId);
  // It may have been stopped or erased while the reading was under way.
  if (!before) return;
  const secret = status === 401 ? undefined : before.secret;
  const tracking = { secret, triedAt: Date.now(), failures: error ? before.failures + 1 : 0, error };
  await engine.apply({ type: "tracking", keyId, tracking });
  if (reply) await engine.apply({ type: "reading", reply });
}

/** Keeps the balances of tracked keys fresh. Each key has at most one reading under way, and waits for no other. */
export class Tracker {
  readonly #wakeup = new Wakeup("readings", () => this.readDue());
  readonly #underWay = new Map<string, Promise<void>>();

  constructor(
    private readonly queue: EngineQueue,
    private readonly vault: Vault,
    /** Those built in, and the presets whether on or off. */
    private readonly shipped: readonly Provider[],
  ) {}

  async track(providerId: string, pasted: string, forAccount?: string): Promise<{ account: string }> {
    const provider = await this.queue.read((engine) => providerOf(engine, `${providerId}:`));
    if (!provider) throw new UserError("There is no such provider, or it is switched off.");
    if (provider.kind === "defined") {
      throw new UserError(
        `Quota Watch sends no key to an API that you described. ${provider.name}'s balance comes from its replies, or you can enter it.`,
      );
    }
    if (!provider.usage)
      throw new UserError(`${provider.name} does not report a balance. Enter it on the account's card instead.`);
    return this.#track(provider, parseKey(pasted), forAccount);
  }

  /** A preset is switched on only once its key has proved good. */
  async addKey(providerId: string, pasted: string): Promise<{ account: string }> {
    const provider = this.shipped.find(({ id }) => id === providerId);
    if (!provider) throw new UserError("There is no such provider.");
    const key = parseKey(pasted);
    if (provider.usage) return this.#track(provider, key);
    // Nothing can try the key, so its form is all that tells it from a slip.
    if (!key.startsWith(provider.keyPrefix)) {
      throw new UserError(`${provider.name}'s keys begin with ${provider.keyPrefix}. Copy the key again.`);
    }
    return this.queue.change(async (engine) => {
      const keyId = keyIdOf(provider.id, key);
      await this.#refuseUnfit(engine, provider, key);
      await engine.apply({ type: "tracking", keyId, admit: { provider: provider.id, keyHint: keyHintOf(key) } });
      return { account: (await accountOf(engine, keyId))?.id ?? keyId };
    });
  }

  async #track(provider: Provider, key: string, forAccount?: string): Promise<{ account: string }> {
    const keyId = keyIdOf(provider.id, key);
    await this.queue.read((engine) => this.#refuseUnfit(engine, provider, key));
    const reading = await readUsage(provider, key, fetch);
    if (reading.status === 401) {
      await this.queue.change((engine) => takeReading(engine, keyId, reading));
      await this.queue.save();
    }
    // A throttled key is a good one, and its balance will come later.
    if (!reading.reply && reading.status !== 429) throw new UserError(`${reading.error} The key was not kept.`);
    return this.queue.change(async (engine) => {
      if (!(await providerOf(engine, keyId))) await engine.apply({ type: "enable-provider", provider: provider.id });
      await this.keep(engine, provider, key, forAccount);
      await takeReading(engine, keyId, reading);
      return { account: (await accountOf(engine, keyId))?.id ?? keyId };
    });
  }

  keep = async (engine: Engine, provider: Provider, key: string, forAccount?: string): Promise<void> => {
    if (!provider.usage) return;
    await engine.apply({
      type: "tracking",
      keyId: keyIdOf(provider.id, key),
      tracking: { secret: await this.vault.seal(key), triedAt: 0, failures: 0 },
      admit: { provider: provider.id, keyHint: keyHintOf(key), forAccount },
    });
    void this.readDue();
  };

  async untrack(keyId: string): Promise<void> {
    await this.queue.change((engine) => engine.apply({ type: "tracking", keyId }));
    void this.readDue();
  }

  /** At the user's request, so it waits for nothing. */
  async readStale(): Promise<void> {
    const stale = (await this.queue.read(trackedKeys)).filter((tracking) => !isFresh(tracking, Date.now()));
    await Promise.all(stale.map(({ id }) => this.#read(id)));
  }

  /** Starts the automatic readings that are due, and sets the time of the next. `early` brings healthy keys forward. */
  async readDue({ early = false } = {}): Promise<void> {
    const readings: Promise<void>[] = [];
    const schedule = async (engine: Engine) => {
      const { paused, readEveryMinutes } = (await engine.watching()).settings;
      const now = Date.now();
      let nextAt = Number.POSITIVE_INFINITY;
      for (const tracking of paused ? [] : await trackedKeys(engine)) {
        if (this.#underWay.has(tracking.id)) continue;
        const isBroughtForward = early && tracking.failures === 0 && !isFresh(tracking, now);
        const dueAt = isBroughtForward ? now : readingDueAt(tracking, readEveryMinutes, now);
        const at = dueAt > now ? dueAt : await this.#slotAt(engine, tracking, now);
        if (at > now) nextAt = Math.min(nextAt, at);
        else readings.push(this.#read(tracking.id));
      }
      this.#wakeup.set(nextAt);
    };
    // A storage failure shows in the report.
    await this.queue.read(schedule).catch(() => {});
    await Promise.allSettled(readings);
  }

  /** A key is sent only to its own provider, even when it is pasted into the wrong box. */
  async #refuseUnfit(engine: Engine, provider: Provider, key: string): Promise<void> {
    const { hasWorked, hasRoomForKey, providers } = await engine.watching();
    const isKnownTo = ({ id }: Provider) => hasWorked(keyIdOf(id, key));
    const hasPrefixOf = ({ keyPrefix }: Provider) => keyPrefix !== "" && key.startsWith(keyPrefix);
    const looksForeign = (other: Provider) => hasPrefixOf(other) && !hasPrefixOf(provider);
    if (isKnownTo(provider)) return;
    if ([...providers, ...this.shipped].some((other) => looksForeign(other) || isKnownTo(other))) {
      throw new UserError(`That looks like another provider's key, so it was not sent to ${provider.name}.`);
    }
    if (!hasRoomForKey()) throw new UserError(`There are ${MAX_KEYS} accounts already. Delete one first.`);
  }

  /** When a reading that is due may go. How long it has waited is stored, since the background may sleep meanwhile. */
  async #slotAt(engine: Engine, tracking: Tracking, now: number): Promise<number> {
    const account = (await providerOf(engine, tracking.id))?.usage?.takesSlot && (await accountOf(engine, tracking.id));
    const wantedAt = Math.min(tracking.wantedAt ?? now, now);
    const at = account ? quietAt(account, wantedAt, now) : now;
    if (at > now && wantedAt !== tracking.wantedAt) {
      await engine.apply({ type: "tracking", keyId: tracking.id, tracking: { ...tracking, wantedAt } });
      this.queue.onChange();
    }
    return at;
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
    const secret = (await this.queue.read((engine) => trackingOf(engine, keyId)))?.secret;
    const provider = await this.queue.read((engine) => providerOf(engine, keyId));
    const key = secret && (await this.vault.open(secret));
    const reading = provider && key ? await readUsage(provider, key, fetch) : KEY_LOST;
    await this.queue.change((engine) => takeReading(engine, keyId, reading));
  }
}
