import type { SimulatedApi } from "../sandbox/simulators/simulated-api";

export const SIZES = { "2 kB": 2_000, "200 kB": 200_000, "5 MB": 5_000_000 };

const bodies = new Map<number, Buffer>();

/** Scraped records with markup, escapes and accents, and the credits after them all. */
export function bodyOf(bytes: number): Buffer {
  const items: object[] = [];
  for (let size = 0; size < bytes; size += JSON.stringify(items.at(-1)).length) {
    const id = items.length;
    const html = `<p class="item-${id}">Café “${id.toString(36)}” costs €${id % 97}.</p>\n`.repeat(2 + (id % 9));
    items.push({ id, url: `https://example.com/items/${id}`, tags: ["new", `lot ${id % 13}`], price: id / 7, html });
  }
  return Buffer.from(JSON.stringify({ status: "completed", data: { items }, credits_used: 1, credits_remaining: 900 }));
}

/** The next calls get a ready-made reply, so that the server's own work stays out of the figures. */
export function scriptReplies(api: SimulatedApi, bytes: number, count: number): void {
  const body = bodies.get(bytes) ?? bodyOf(bytes);
  bodies.set(bytes, body);
  api.script(...Array(count).fill({ body, headers: { "content-type": "application/json" } }));
}
