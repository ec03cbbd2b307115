import type { HeaderList } from "../../../core/providers/requests";
import { findWatch } from "./find-watch";
import { alongside, hookGetter, hookMethod, quietly, unhooked } from "./hooks";
import { replyOfStream, tapStream } from "./tap-streams";
import { cluesOf, TappedReply } from "./tapped-reply";

const SHORT_BODY_BYTES = 256 * 1024;
const USUAL_TICKS = 3;

/** Several times cheaper than by way of `new Headers`. */
const headerListOf = (headers: HeadersInit = []): HeaderList =>
  Symbol.iterator in headers ? [...(headers as Iterable<[string, string]>)] : Object.entries(headers);

/**
 * Reads a reply alongside the page, so that nothing is fetched or parsed twice. The hooks are on `Response` itself, which
 * also covers a call already under way, and a client that saved `fetch` earlier.
 */
export function tapFetch(): void {
  const { prototype } = Response;
  const { clone, arrayBuffer } = prototype;
  const statusOf = unhooked(prototype, "status");
  const bodyOf = unhooked(prototype, "body");
  const replies = new WeakMap<Response, TappedReply>();

  function replyOf(response: Response): TappedReply | undefined {
    const known = replies.get(response);
    if (known) return known;
    // One with no URL was made by the page, perhaps around an API's stream.
    if (!response.url) return replyOfStream(bodyOf(response));
    const reply = TappedReply.from(response.url, statusOf(response), (name) => response.headers.get(name));
    if (!reply) return undefined;
    replies.set(response, reply);
    void copyIfUnread(response, reply).catch(() => {});
    return reply;
  }

  async function copyIfUnread(response: Response, reply: TappedReply): Promise<void> {
    // Most pages begin to read within these, and are spared a timer.
    for (let tick = 0; tick < USUAL_TICKS; tick++) await undefined;
    if (reply.isTaken || reply.isEventStream) return;
    const timer = setTimeout(() => reply.ifWatched(() => reply.isTaken || readCopy(response, reply).catch(() => {})));
    reply.stopCopy = () => clearTimeout(timer);
  }

  async function readCopy(response: Response, reply: TappedReply): Promise<void> {
    const copy = clone.call(response);
    // A short body needs no way to cancel it, and is read faster at one go.
    if (Number(reply.length) <= SHORT_BODY_BYTES) return reply.bytes(await arrayBuffer.call(copy));
    const reader = bodyOf(copy)?.getReader();
    if (!reader) return;
    const collect = reply.collector("ours");
    reply.stopCopy = () => void reader.cancel().catch(() => {});
    for (let step = await reader.read(); !reply.isTaken; step = await reader.read()) {
      if (!collect(step)) return reply.stopCopy();
      if (step.done) return;
    }
  }

  const READERS = { json: "json", text: "text", arrayBuffer: "bytes", bytes: "bytes", blob: "blob" } as const;
  for (const [name, kind] of Object.entries(READERS)) {
    hookMethod(prototype, name, (response: Response, reading: Promise<never>) => {
      const reply = replyOf(response);
      if (!reply || reply.isPassedOn) return undefined;
      reply.take();
      return alongside<never>(reading, reply[kind], (error) => error.name === "SyntaxError" && reply.json(undefined));
    });
  }
  hookGetter(prototype, "body", (response: Response, stream: ReadableStream | null) => {
    const reply = replyOf(response);
    if (!reply || !stream || reply.isPassedOn) return;
    reply.take();
    if (reply.watch && !reply.isEventStream) tapStream(stream, reply);
  });
  hookMethod(prototype, "clone", (response: Response, copy: Response) => {
    const reply = replyOf(response);
    if (reply) replies.set(copy, reply);
  });
  for (const name of ["ok", "status"]) hookGetter(prototype, name, (response: Response) => void replyOf(response));

  hookMethod(window, "fetch", (_, fetching: Promise<Response>, [input, init]) => {
    const request = input instanceof Request ? input : undefined;
    const url = request?.url ?? (input instanceof URL ? input.href : input);
    const watch = typeof url === "string" && findWatch(url);
    if (!watch) return undefined;
    const { headers = request?.headers, body } = (init ?? {}) as RequestInit;
    const clues = quietly(() => cluesOf(watch, headerListOf(headers), body));
    return alongside(fetching, (response) => {
      const reply = replyOf(response);
      if (reply && clues) reply.clues = clues;
    });
  });
}
