import type { IncomingMessage, ServerResponse } from "node:http";
import { MINUTE_MS } from "../../basics/time";
import { type JournalPage, RELAY_PROTOCOL } from "../../protocol/relay";
import { type Addition, idOf } from "../../providers/added";
import { sendError, sendJson } from "../base/http-server";
import type { RelayFigures } from "../figures/relay-figures";
import type { Journal } from "../folder/journal";
import type { Recorder } from "./recorder";

const MAX_WAIT_MS = MINUTE_MS;

function nextCall(journal: Journal, response: ServerResponse, waitMs: number): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      journal.off("append", done);
      resolve();
    };
    const timer = setTimeout(done, Math.min(waitMs, MAX_WAIT_MS));
    journal.on("append", done);
    response.on("close", done);
  });
}

/** The server's side of `protocol/relay.ts`. */
export function journalEndpoint({ identity: { journalId }, journal, settings }: RelayFigures, recorder: Recorder) {
  function additionsFor(calls: unknown[]): Addition[] {
    const ids = new Set(calls.map((call) => Object(call).provider));
    return settings.added.providers.flatMap(({ addition }) => (ids.has(idOf(addition)) ? addition : []));
  }

  return async (request: IncomingMessage, response: ServerResponse) => {
    if (request.method !== "GET") return sendError(response, 405, "the journal can only be read.");

    const query = new URLSearchParams(request.url?.split("?")[1]);
    const protocol = RELAY_PROTOCOL;
    if (Number(query.get("protocol") ?? 1) !== protocol) return sendJson(response, 409, { protocol });
    const send = (page: Omit<JournalPage, "journal">) =>
      sendJson(response, 200, { protocol, journal: journalId, ...page, providers: additionsFor(page.calls) });
    await recorder.settled();
    if (query.get("journal") !== journalId) return send({ cursor: 0, more: journal.hasAfter(0), calls: [] });

    const after = Number(query.get("after"));
    const waitMs = Number(query.get("waitMs"));
    if (!Number.isSafeInteger(after) || after < 0 || !(waitMs >= 0)) {
      return sendError(response, 400, "after and waitMs must be whole numbers, 0 or more.");
    }
    if (waitMs > 0 && !journal.hasAfter(after)) await nextCall(journal, response, waitMs);
    send(await journal.read(after));
  };
}
