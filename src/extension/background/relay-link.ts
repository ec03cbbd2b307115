import browser from "webextension-polyfill";
import type { Engine } from "../../core/engine/engine";
import { parsePairingLink } from "../../core/formats/parse-pasted";
import type { Budgets, JournalPage } from "../../core/formats/relay";
import type { Report } from "../../core/formats/report";
import type { Profile } from "../../core/records/profile";
import { UserError } from "../../core/utilities/errors";
import { isSame } from "../../core/utilities/lists";
import { Queue } from "../../core/utilities/queue";
import { fetchJournal, sendBudgets } from "./ask-relay";
import type { EngineQueue } from "./engine-queue";
import { idsHere, withIdsHere } from "./relay-ids";
import { budgetsToTell } from "./shared-budgets";
import { plansToTake, plansToTell } from "./shared-plans";
import type { Vault } from "./vault";

const ALARM = "relay";
/** Ends before the next alarm. A held request does not keep the background up; the work that its calls bring does. */
const HOLD_MS = 25_000;
/** Lets a busy relay's calls gather into pages. */
const PAUSE_MS = 100;

type Pairing = NonNullable<Profile["host"]["relay"]>;

async function pairingOf(engine: Engine): Promise<Pairing | undefined> {
  const { host, settings } = await engine.watching();
  return settings.paused ? undefined : host.relay;
}

type Shared = Required<Omit<Budgets, "source">>;
const NOTHING_SHARED: Shared = { budgets: [], plans: [], withdrawnPlans: [] };

const setPairing = (engine: Engine, relay: Pairing | undefined) =>
  engine.apply({ type: "update-host", changes: { relay } });

/** Takes in a paired relay's calls, caps and plans, and tells it the budgets and the plans chosen here. */
export class RelayLink {
  #journal: string | undefined;
  #isFollowing = false;
  /** What the relay was last told, and why it did not take that. */
  #shared: string | undefined;
  #budgetError: string | undefined;
  readonly #sharing = new Queue();

  constructor(
    private readonly queue: EngineQueue,
    private readonly vault: Vault,
  ) {
    browser.alarms.onAlarm.addListener(({ name }) => name === ALARM && this.#follow());
  }

  async pair(link: string): Promise<void> {
    const pairing = parsePairingLink(link);
    this.#journal = (await fetchJournal(pairing)).journal;
    this.#shared = undefined;
    await this.queue.change(async (engine) =>
      setPairing(engine, { ...pairing, code: await this.vault.seal(pairing.code) }),
    );
    await this.catchUp();
    await this.applySettings();
  }

  /** The cursor stays, so that pairing again brings back nothing that was taken or deleted. */
  async unpair(): Promise<void> {
    await this.#sharing.drained();
    await this.#send(NOTHING_SHARED).catch(() => {});
    this.#budgetError = undefined;
    await this.queue.change((engine) => setPairing(engine, undefined));
    await this.applySettings();
  }

  /** A failure is tried again with the next report, or shows as the relay's error. */
  share({ relay, accounts }: Report): Promise<void> {
    if (!relay || (!relay.connected && !this.#budgetError)) return this.#sharing.drained();
    return this.#sharing
      .add(async () => {
        const relaysPlans = (await this.queue.read(pairingOf))?.guard?.plans ?? [];
        if (plansToTake(accounts, relaysPlans).length > 0) await this.#takePlans();
        const { plans, withdrawnPlans } = plansToTell(accounts, relaysPlans);
        const hasStops = accounts.some(({ stopAtBudget }) => stopAtBudget);
        const current = async (): Promise<Shared> => ({
          budgets: hasStops ? await this.queue.read((engine) => budgetsToTell(engine, this.#journal, Date.now())) : [],
          plans,
          withdrawnPlans,
        });
        if (JSON.stringify(await current()) === this.#shared) return;
        // A script's call that has not been taken in would count twice, as a fall in the balance too.
        await this.catchUp();
        await this.#send(await current());
      })
      .catch(() => {});
  }

  /** By a fresh report, since the user may have chosen a plan since the last. */
  #takePlans(): Promise<void> {
    return this.queue.read(async (engine) => {
      const { accounts } = (await engine.report()).figures;
      for (const choice of plansToTake(accounts, (await pairingOf(engine))?.guard?.plans ?? [])) {
        // A newer relay may know a plan that this release does not.
        await engine.apply({ type: "set-plan", ...choice }).then(this.queue.onChange, () => {});
      }
    });
  }

  async #send(shared: Shared): Promise<void> {
    const { host, source } = await this.queue.read((engine) => engine.watching());
    if (!host.relay) return;
    const pairing = await this.#opened(host.relay);
    this.#shared = JSON.stringify(shared);
    this.#budgetError = await sendBudgets(pairing, { source, ...shared }).then(
      () => undefined,
      ({ message }: UserError) => message,
    );
  }

  #opened = async ({ origin, code }: Pairing) => ({ origin, code: (await this.vault.open(code)) ?? "" });

  async applySettings(): Promise<void> {
    if (!(await this.queue.read(pairingOf))) return void (await browser.alarms.clear(ALARM));
    await browser.alarms.create(ALARM, { periodInMinutes: 0.5 });
    void this.#follow();
  }

  async catchUp(): Promise<void> {
    while ((await this.#takePage(0))?.more);
    void this.#follow();
  }

  async #follow(): Promise<void> {
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    try {
      for (let page = await this.#takePage(HOLD_MS); page?.isLive; page = await this.#takePage(HOLD_MS)) {
        if (!page.more) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      }
    } catch {
      // A storage failure shows in the report, and the next alarm tries again.
    }
    this.#isFollowing = false;
  }

  async #takePage(waitMs: number): Promise<{ more: boolean; isLive: boolean } | undefined> {
    const journal = this.#journal;
    const [pairing, after] = await this.queue.read(
      async (engine) => [await pairingOf(engine), (await engine.watching()).cursorOf(journal)] as const,
    );
    // While storage refuses writes, the journal is the safer place for calls.
    if (!pairing || this.queue.failedWrite) return undefined;
    const opened = await this.#opened(pairing);
    const guard = pairing.guard?.revision;
    const answer = await fetchJournal(opened, { journal, after, waitMs, guard }).catch((error: UserError) => error);
    if (!(await this.#take(pairing, answer)) || answer instanceof UserError) return undefined;
    this.#journal = answer.journal;
    // A relay that is asked about another journal only names its own.
    const more = answer.more || answer.journal !== journal;
    return { more, isLive: more || answer.cursor > after || answer.guard?.revision !== guard };
  }

  /** Gives false if the pairing has changed since the relay was asked. */
  #take(asked: Pairing, answer: JournalPage | UserError): Promise<boolean> {
    return this.queue.change(async (engine) => {
      const pairing = await pairingOf(engine);
      if (pairing?.code !== asked.code) return false;
      if (answer instanceof UserError) {
        // A relay that was away, or has been updated, is told again.
        this.#shared = undefined;
        this.#budgetError = undefined;
        if (answer.message !== pairing.error) await setPairing(engine, { ...pairing, error: answer.message });
        return true;
      }
      const page = withIdsHere(answer, idsHere(answer.guard, (await engine.watching()).providers));
      const { guard, underWaySince, missingUntil } = page;
      const next = { ...pairing, error: this.#budgetError, guard, underWaySince, missingUntil };
      if (!isSame(next, pairing)) await setPairing(engine, next);
      await engine.apply({ type: "journal-page", page });
      if (page.calls.some((call) => Object.hasOwn(Object(call), "refusal"))) this.queue.hurry(true);
      else if (page.calls.length > 0 && (await engine.watching()).hasStops()) this.queue.checkBudgets();
      return true;
    });
  }
}
