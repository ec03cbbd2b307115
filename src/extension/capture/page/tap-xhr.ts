import type { Watch } from "../../../core/providers/watches";
import { findWatch } from "./find-watch";
import { hookGetter, hookMethod, quietly, unhooked } from "./hooks";
import type { RequestClues } from "./protocol";
import { cluesOf, TappedReply } from "./tapped-reply";

interface Opened {
  watch: Watch;
  headers: [string, string][];
  clues?: RequestClues;
}

const READERS = { "": "text", text: "text", json: "json", arraybuffer: "bytes", blob: "blob" } as const;

/** The getters are hooked too, for a request that was sent before the tap came. */
export function tapXhr(): void {
  const { prototype } = XMLHttpRequest;
  const statusOf = unhooked(prototype, "status");
  const responseOf = unhooked(prototype, "response");
  const opened = new WeakMap<XMLHttpRequest, Opened>();
  const finished = new WeakSet<XMLHttpRequest>();

  function readOnce(xhr: XMLHttpRequest): void {
    if (xhr.readyState !== xhr.DONE || finished.has(xhr)) return;
    finished.add(xhr);
    const reply = TappedReply.from(xhr.responseURL, statusOf(xhr), (name) => xhr.getResponseHeader(name));
    if (!reply || xhr.responseType === "document") return;
    reply.clues = opened.get(xhr)?.clues ?? reply.clues;
    reply[READERS[xhr.responseType]](responseOf(xhr));
  }

  function onStateChange(this: XMLHttpRequest): void {
    quietly(() => readOnce(this));
  }

  hookMethod(prototype, "open", (xhr: XMLHttpRequest, _, [, url]) => {
    finished.delete(xhr);
    opened.delete(xhr);
    const watch = findWatch(String(url));
    if (!watch) return;
    opened.set(xhr, { watch, headers: [] });
    xhr.addEventListener("readystatechange", onStateChange);
  });
  hookMethod(prototype, "setRequestHeader", (xhr: XMLHttpRequest, _, [name, value]) => {
    opened.get(xhr)?.headers.push([String(name), String(value)]);
  });
  hookMethod(prototype, "send", (xhr: XMLHttpRequest, _, [body]) => {
    const request = opened.get(xhr);
    if (request) request.clues = cluesOf(request.watch, request.headers, body);
  });
  for (const name of ["status", "response", "responseText"]) hookGetter(prototype, name, readOnce);
}
