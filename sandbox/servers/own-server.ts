import type { Received, Reply } from "./exchange";
import { type Routes, serveSite } from "./site";

interface Backend {
  /** The path on the app's site that stands for the API's base. */
  path: string;
  /** Where it sends those calls: the API's base, at a simulator or at a relay. */
  target: string;
  /** The headers that it adds, with its key. */
  headers: Record<string, string>;
}

const PASSED_BACK = /^(content-type|retry-after|x-|spb-|ratelimit)/;

/** An app's site, whose server keeps the key and passes its pages' calls on. */
export function ownServer({ path, target, headers }: Backend, routes?: Routes) {
  const site = serveSite(routes);
  return async (request: Received): Promise<Reply> => {
    const { method, url, body } = request;
    if (!`${url.pathname}/`.startsWith(`${path}/`)) return site(request);
    const reply = await fetch(target + url.pathname.slice(path.length) + url.search, {
      method,
      headers: { "content-type": "application/json", ...headers },
      // As a framework would, it writes the JSON again in its own way.
      body: body ? JSON.stringify(JSON.parse(body), null, 1) : undefined,
    });
    const passed = [...reply.headers].filter(([name]) => PASSED_BACK.test(name));
    return { status: reply.status, headers: Object.fromEntries(passed), body: await reply.text() };
  };
}
