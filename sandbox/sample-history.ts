import { Engine } from "../src/core/engine/engine";
import { writeBackup } from "../src/core/formats/backup";
import { withBody, withHead } from "../src/core/metering/finish-call";
import { keyIdOf } from "../src/core/metering/key-id";
import { startCall } from "../src/core/metering/start-call";
import type { Fields, Provider } from "../src/core/providers/provider";
import { apiBase, keyHintOf } from "../src/core/providers/requests";
import { SHIPPED } from "../src/core/providers/shipped";
import { utcMonthStart } from "../src/core/utilities/time";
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
import type { ProviderId } from "./simulators/apis";

/** As much as is ever kept. */
export const FULL_HISTORY: SampleSize = { calls: 100_000, days: 400 };

const KEYS = { scout: "sk_sample_7f3a", webscrape: "wsg_live_sample_c91e", serpex: "sk_sample_42bd" };
const FINAL_BALANCES = { webscrape: 3_120, serpex: 2_480 };
const BUILDER_CREDITS = 5_500;
const EVENTS_PER_WRITE = 2_000;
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

function callOf(event: Extract<SampleEvent, { kind: "call" }>, id: string) {
  const { at, provider, habit, subject, refusal } = event;
  const descriptor = SHIPPED.builtIn.find((each) => each.id === provider) as Provider;
  const request = {
    id,
    at,
    method: "POST",
    url: apiBase(descriptor) + habit.path,
    headers: [[descriptor.keyPlaces[0]?.header ?? "", KEYS[provider]] as const],
    body: new TextEncoder().encode(JSON.stringify({ ...habit.options, subject })),
    site: habit.site,
  };
  const sent = startCall(descriptor, request, "sample");
  if (!sent) throw new Error(`${request.url} is no API call`);
  const headers = [...(refusal?.headers ?? []), ["x-request-id", `req_${at.toString(36)}`] as const];
  if (provider === "serpex") headers.push(["x-ratelimit-limit", "5"]);
  const head = { ...request, status: refusal?.status ?? 200, headers, at: at + (refusal ? 40 : LATENCY_MS) };
  const answered = withHead(descriptor, { ...sent, journal: isScript(habit) ? "sample" : undefined }, head);
  return habit.isUnread ? answered : withBody(descriptor, answered, refusal?.fields ?? REPLIES[provider](event));
}

/** Plays seeded use up to `now` through a real engine, and leaves it all in `storage`. */
export async function sampleEngine(now: number, size = USUAL_SIZE, storage = new MemoryStorage()): Promise<Engine> {
  const events = sampleEvents(now, size);
  const scale = Math.ceil(size.calls / USUAL_SIZE.calls) || 1;
  addBalances(events, { scout: 0, webscrape: FINAL_BALANCES.webscrape * scale, serpex: FINAL_BALANCES.serpex * scale });

  let clock = events[0]?.at ?? now;
  let ids = 0;
  const newId = () => `sample-${++ids}`;
  const engine = new Engine({ storage, shipped: SHIPPED, version: "sample", now: () => clock, newId });
  const gap = sampleGap(now);
  const firstOfScout = events.find(({ provider }) => provider === "scout");

  async function tidyAt(at: number, type: "tidy" | "started" = "tidy"): Promise<void> {
    clock = at;
    await engine.apply({ type });
    await engine.save();
  }

  for (const [index, event] of events.entries()) {
    const { at, provider, balance } = event;
    const [keyId, keyHint] = [keyIdOf(provider, KEYS[provider]), keyHintOf(KEYS[provider])];
    if (clock < gap.to && at >= gap.to) {
      await tidyAt(gap.from);
      await tidyAt(gap.to, "started");
    }
    clock = at + LATENCY_MS;
    if (event.kind === "call") await engine.apply({ type: "call", call: callOf(event, newId()) });
    if (event.kind === "reading") {
      await engine.apply({
        type: "reading",
        reply: { provider, keyId, keyHint, from: at, to: clock, facts: { balance } },
      });
    }
    if (event === firstOfScout) await engine.apply({ type: "set-plan", account: keyId, plan: "builder" });
    if (index % EVENTS_PER_WRITE === 0) await tidyAt(clock);
  }
  await tidyAt(now);
  return engine;
}

/** A backup of the sample: two months unless another size is asked for. */
export const sampleBackup = async (now: number, size = USUAL_SIZE) =>
  writeBackup(await (await sampleEngine(now, size)).facts(), now);
