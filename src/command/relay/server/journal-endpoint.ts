import { EventEmitter } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { crc32 } from "node:zlib";
import { type JournalPage, RELAY_PROTOCOL } from "../../../core/formats/relay";
import { type Addition, definitionsIn, idOf } from "../../../core/providers/added";
import type { GuardState } from "../../../core/records/relay-guard";
import { MINUTE_MS } from "../../../core/utilities/time";
import { describeCap } from "../../../core/words/caps";
import { sendError, sendJson } from "../network/http-server";
import type { Relay } from "./relay";

const MAX_WAIT_MS = MINUTE_MS;

function nextNews(news: EventEmitter, response: ServerResponse, waitMs: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      news.off("news", done);
      resolve();
    };
    const timer = setTimeout(done, Math.min(waitMs, MAX_WAIT_MS));
    news.on("news", done);
    response.on("close", done);
  });
}

/** The server's side of `formats/relay.ts`. */
export function journalEndpoint({ figures, recorder, refusals, secrets }: Relay) {
  const { identity, journal, settings } = figures;
  const news = new EventEmitter().setMaxListeners(0);
  const tell = () => news.emit("news");
  journal.on("append", tell);
  settings.on("change", tell);
  refusals.on("refusal", tell);

  function additionsFor(calls: unknown[]): Addition[] {
    const ids = new Set(calls.map((call) => Object(call).provider));
    return settings.added.providers.flatMap(({ addition }) => (ids.has(idOf(addition)) ? addition : []));
  }

  function guardState(): GuardState {
    const { plans, planChoices, prices = {} } = settings.current;
    const definitions = definitionsIn(settings.added);
    const state = {
      caps: figures.caps
        .list()
        .map((cap) => ({ ...cap, isRefusing: refusals.isRefusing(cap), words: describeCap(cap) })),
      refusals: refusals.groups,
      plans: Object.entries(plans).map(([provider, plan]) => ({
        provider,
        plan,
        setAt: 0,
        ...planChoices?.[provider],
      })),
      prices: Object.entries(prices).map(([provider, usdPer1000]) => ({ provider, usdPer1000 })),
      bases: Object.fromEntries(definitions.map(({ id, base }) => [id, base])),
    };
    return { ...state, revision: String(crc32(JSON.stringify(state))) };
  }

  return async (request: IncomingMessage, response: ServerResponse) => {
    if (request.method !== "GET") return sendError(response, 405, "the journal can only be read.");

    const query = new URLSearchParams(request.url?.split("?")[1]);
    const protocol = RELAY_PROTOCOL;
    if (Number(query.get("protocol") ?? 1) !== protocol) return sendJson(response, 409, { protocol });
    function send(page: Omit<JournalPage, "journal">): void {
      const providers = additionsFor(page.calls);
      const [oldest] = figures.underWay.calls.values();
      const state = { guard: guardState(), underWaySince: oldest?.startedAt, missingUntil: figures.missingUntil() };
      sendJson(response, 200, { protocol, journal: identity.journalId, ...page, providers, ...state });
    }
    await Promise.all([recorder.settled(), secrets.team?.history.follow(), secrets.team?.refreshCounts()]);
    if (query.get("journal") !== identity.journalId) return send({ cursor: 0, more: journal.hasAfter(0), calls: [] });

    const after = Number(query.get("after"));
    const waitMs = Number(query.get("waitMs"));
    if (!Number.isSafeInteger(after) || after < 0 || !(waitMs >= 0)) {
      return sendError(response, 400, "after and waitMs must be whole numbers, 0 or more.");
    }
    const hasNews = journal.hasAfter(after) || (query.has("guard") && query.get("guard") !== guardState().revision);
    if (waitMs > 0 && !hasNews) await nextNews(news, response, waitMs);
    send(await journal.read(after));
  };
}
