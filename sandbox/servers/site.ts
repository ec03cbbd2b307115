import { extname } from "node:path/posix";
import type { Reply, Responder } from "./exchange";

/** What a site serves, by path. Text is sent with the type that its path suggests. */
export type Routes = Record<string, string | Reply | Responder>;

const CONTENT_TYPES: Record<string, string> = { ".js": "text/javascript", ".css": "text/css" };

const DEFAULT_ROUTES: Routes = {
  "/": '<!doctype html><html lang="en"><title>Test site</title><body></body></html>',
  // A missing icon would be an error in the page's console.
  "/favicon.ico": { status: 204 },
};

export function serveSite(routes: Routes | Responder = {}): Responder {
  if (typeof routes === "function") return routes;
  return async (request) => {
    const path = request.url.pathname;
    const route = routes[path] ?? DEFAULT_ROUTES[path] ?? { status: 404 };
    const found = typeof route === "function" ? await route(request) : route;
    const reply = typeof found === "string" ? { body: found } : found;
    if (reply.json !== undefined) return reply;
    const type = `${CONTENT_TYPES[extname(path)] ?? "text/html"}; charset=utf-8`;
    return { ...reply, headers: { "content-type": type, "cache-control": "no-store", ...reply.headers } };
  };
}
