import browser from "webextension-polyfill";
import { parsePairingLink } from "../../core/input/parse-pasted";
import type { Ledger } from "../../core/ledger/ledger";
import { takeJournalPage } from "../../core/ledger/take-journal-page";
import type { JournalPage } from "../../core/relay-protocol";
import { UserError } from "../../core/user-error";
import type { Books } from "../books";
import { fetchJournal, type Pairing } from "./fetch-journal";

const ALARM = "relay";
const CODE_ID = "relay";
/** Ends before the next alarm. A held request does not keep the background up; the work that its calls bring does. */
const HOLD_MS = 25_000;
/** Lets a busy relay's calls gather into pages. */
const PAUSE_MS = 100;

async function pairingOf({ profile, store }: Ledger): Promise<Pairing | undefined> {
  if (!profile.relayOrigin || profile.settings.paused) return undefined;
  return { origin: profile.relayOrigin, code: (await store.get("secrets", CODE_ID))?.value ?? "" };
}

/** Takes in a paired relay's calls. */
export class RelayLink {
  #journal: string | undefined;
  #isFollowing = false;

  constructor(private readonly books: Books) {
    browser.alarms.onAlarm.addListener(({ name }) => name === ALARM && this.#follow());
  }

  async pair(link: string): Promise<void> {
    const pairing = parsePairingLink(link);
    this.#journal = (await fetchJournal(pairing)).journal;
    await this.books.change((ledger) => {
      ledger.store.put("secrets", { id: CODE_ID, value: pairing.code });
      ledger.saveProfile({ relayOrigin: pairing.origin, relayError: undefined });
    });
    await this.catchUp();
    await this.applySettings();
  }

  /** The cursor stays, so that pairing again brings back nothing that was taken or deleted. */
  async unpair(): Promise<void> {
    await this.books.change((ledger) => {
      ledger.store.delete("secrets", CODE_ID);
      ledger.saveProfile({ relayOrigin: undefined, relayError: undefined });
    });
    await this.applySettings();
  }

  async applySettings(): Promise<void> {
    if (!(await this.books.read(pairingOf))) return void (await browser.alarms.clear(ALARM));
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
    const { pairing, after, isStuck } = await this.books.read(async (ledger) => ({
      pairing: await pairingOf(ledger),
      after: ledger.profile.journalCursors[journal ?? ""] ?? 0,
      // While storage refuses writes, the journal is the safer place for calls.
      isStuck: Boolean(ledger.store.failure),
    }));
    if (!pairing || isStuck) return undefined;
    const answer = await fetchJournal(pairing, { journal, after, waitMs }).catch((error: UserError) => error);
    if (!(await this.#book(pairing, answer)) || answer instanceof UserError) return undefined;
    this.#journal = answer.journal;
    // A relay that is asked about another journal only names its own.
    const more = answer.more || answer.journal !== journal;
    return { more, isLive: more || answer.cursor > after };
  }

  /** Gives false if the pairing has changed since the relay was asked. */
  #book(asked: Pairing, answer: JournalPage | UserError): Promise<boolean> {
    return this.books.change(async (ledger) => {
      const pairing = await pairingOf(ledger);
      if (pairing?.origin !== asked.origin || pairing.code !== asked.code) return false;
      const relayError = answer instanceof UserError ? answer.message : undefined;
      if (relayError !== ledger.profile.relayError) ledger.saveProfile({ relayError });
      if (!(answer instanceof UserError)) await takeJournalPage(ledger, answer);
      return true;
    });
  }
}
