const THIS_COMPUTER = /^(([\w-]+\.)*localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/i;
const HOST_WITH_NO_PORT = /^[\w-]+(\.[\w-]+)*\.[a-z]+(\/|$)/i;

/** With no scheme it is HTTP on this computer, and HTTPS elsewhere. On another computer's port either is likely. */
export function withScheme(typed: string): string {
  if (THIS_COMPUTER.test(typed)) return `http://${typed}`;
  return HOST_WITH_NO_PORT.test(typed) ? `https://${typed}` : typed;
}

/** The one spelling of a base: no doubled slash, and none at the end. */
export const spellBase = (url: URL) => url.href.replace(/(?<!:)\/+/g, "/").replace(/\/$/, "");

export const isSameBase = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
