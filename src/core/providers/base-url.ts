const THIS_COMPUTER = /^(([\w-]+\.)*localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/i;
const HOST_WITH_NO_PORT = /^[\w-]+(\.[\w-]+)*\.[a-z]+(\/|$)/i;

/** With no scheme it is HTTP on this computer, and HTTPS elsewhere. On another computer's port either is likely. */
export function withScheme(typed: string): string {
  if (THIS_COMPUTER.test(typed)) return `http://${typed}`;
  return HOST_WITH_NO_PORT.test(typed) ? `https://${typed}` : typed;
}

/** The one spelling of a base: no doubled slash, and none at the end. */
export const spellBase = (url: URL) => url.href.replace(/(?<!:)\/+/g, "/").replace(/\/$/, "");

const isWithin = (inner: string, outer: string) => `${inner}/`.toLowerCase().startsWith(`${outer}/`.toLowerCase());

/** One person gives an API's host as its base, and another adds its `/v2`. A call under the longer is under both. */
export const areOneApi = (a: string, b: string) => isWithin(a, b) || isWithin(b, a);
