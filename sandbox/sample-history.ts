import { exportBackup } from "../src/core/backup/export";
import { withBody, withHead } from "../src/core/call/finish-call";
import { keyIdOf } from "../src/core/call/key-id";
import { startCall } from "../src/core/call/start-call";
import { setPlan } from "../src/core/ledger/account-changes";
import { Ledger } from "../src/core/ledger/ledger";
import { prune } from "../src/core/ledger/prune";
import { recordUsage } from "../src/core/ledger/readings";
import { noteGap } from "../src/core/ledger/steady-clock";
import { Store } from "../src/core/ledger/store";
import { utcMonthStart } from "../src/core/time";
import type { Fields } from "../src/providers/provider";
import { apiBase, type ProviderId, providerById } from "../src/providers/registry";
import { MemoryStorage } from "./memory-storage";
import { isScript } from "./sample-history-cast";
import {
  addBalances,
  type SampleEvent,
  type SampleSize,
  sampleEvents,
  sampleGap,
  USUAL_SIZE,
} from "./sample-history-events";

/** As much as is ever kept. */
export const FULL_HISTORY: SampleSize = { calls: 100_000, days: 400 };

const KEYS = { scout: "sk_sample_7f3a", webscrape: "wsg_live_sample_c91e", serpex: "sk_sample_42bd" };
const FINAL_BALANCES = { webscrape: 3_120, serpex: 2_480 };
const BUILDER_CREDITS = 5_500;
const EVENTS_PER_WRITE = 500;
const LATENCY_MS = 350;

function scoutBalance(now: number): number {
  return sampleEvents(now, USUAL_SIZE)
    .filter(({ provider, at }) => provider === "scout" && at >= utcMonthStart(now))
    .reduce((left, { credits }) => left - credits, BUILDER_CREDITS);
}

/** The accounts as the usual sample up to `now` leaves them. */
export const sampleAccounts = (now: number) =>
  [
    { provider: "scout", key: KEYS.scout, plan: "builder", balance: scoutBalance(now) },
    { provider: "webscrape", key: KEYS.webscrape, balance: FINAL_BALANCES.webscrape },
    { provider: "serpex", key: KEYS.serpex, balance: FINAL_BALANCES.serpex },
  ] as const;

const REPLIES: Record<ProviderId, (event: SampleEvent) => Fields> = {
  scout: ({ credits }) => ({ credits }),
  webscrape: ({ credits, balance }) => ({ credits_used: credits, credits_remaining: balance }),
  serpex: ({ credits }) => ({ "metadata.credits_used": credits }),
};

function callOf(event: Extract<SampleEvent, { kind: "call" }>, id: string, salt: string) {
  const { at, provider, habit, subject, refusal } = event;
  const request = {
    id,
    at,
    method: "POST",
    url: apiBase(providerById(provider)) + habit.path,
    headers: [[providerById(provider).keyHeaders[0], KEYS[provider]] as const],
    body: new TextEncoder().encode(JSON.stringify({ ...habit.options, subject })),
    site: habit.site,
  };
  const sent = startCall(request, salt);
  if (!sent) throw new Error(`${request.url} is no API call`);
  const headers = [...(refusal?.headers ?? []), ["x-request-id", `req_${at.toString(36)}`] as const];
  if (provider === "serpex") headers.push(["x-ratelimit-limit", "5"]);
  const head = { status: refusal?.status ?? 200, headers, at: at + (refusal ? 40 : LATENCY_MS) };
  const answered = withHead({ ...sent, journal: isScript(habit) ? "sample" : undefined }, head);
  return habit.isUnread ? answered : withBody(answered, refusal?.fields ?? REPLIES[provider](event));
}

/** Plays seeded use up to `now` through a real ledger, and leaves it all in `storage`. */
export async function sampleLedger(now: number, size = USUAL_SIZE, storage = new MemoryStorage()): Promise<Ledger> {
  const events = sampleEvents(now, size);
  const scale = Math.ceil(size.calls / USUAL_SIZE.calls) || 1;
  addBalances(events, { scout: 0, webscrape: FINAL_BALANCES.webscrape * scale, serpex: FINAL_BALANCES.serpex * scale });

  let clock = events[0]?.at ?? now;
  let ids = 0;
  const store = new Store(storage);
  const ledger = new Ledger(store, { now: () => clock, newId: () => `sample-${++ids}` });

  async function play(event: SampleEvent): Promise<void> {
    const { at, provider, balance } = event;
    clock = at + LATENCY_MS;
    if (event.kind === "call") await ledger.record(callOf(event, `sample-${++ids}`, ledger.profile.salt));
    if (event.kind === "reading") {
      await recordUsage(ledger, keyIdOf(provider, KEYS[provider]), { balance }, { from: at, to: clock });
    }
  }

  await store.run(() => ledger.load());
  for (let first = 0; first < events.length; first += EVENTS_PER_WRITE) {
    await store.run(async () => {
      for (const event of events.slice(first, first + EVENTS_PER_WRITE)) await play(event);
      await ledger.settle();
    });
  }
  clock = now;
  await store.run(async () => {
    const scout = ledger.accounts.ofKey(keyIdOf("scout", KEYS.scout));
    if (scout) setPlan(ledger, scout, "builder");
    noteGap(ledger.profile, sampleGap(now));
    await prune(ledger);
    await ledger.load();
  });
  await store.save();
  return ledger;
}

/** A backup of the sample: two months unless another size is asked for. */
export async function sampleBackup(now: number, size = USUAL_SIZE): Promise<string> {
  const ledger = await sampleLedger(now, size);
  return ledger.store.run(() => exportBackup(ledger));
}
