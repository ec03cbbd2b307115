import { unescape as unescapeUrl } from "node:querystring";
import { UserError } from "../../../core/utilities/errors";

/** The lower-case name wins, as it does for curl. */
export const proxyVariable = (env: NodeJS.ProcessEnv, name: string) =>
  env[name.toLowerCase()] || env[name] || undefined;

export const noProxyEntries = (env: NodeJS.ProcessEnv): string[] =>
  proxyVariable(env, "NO_PROXY")?.match(/[^\s,]+/g) ?? [];

export const portOf = ({ port, protocol }: URL) => Number(port) || (protocol === "https:" ? 443 : 80);

/** As a socket takes it. */
export const hostOf = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, "");

/** A program that looks `localhost` up first connects by one of its addresses. */
export const spellingsOf = (url: URL): URL[] =>
  url.hostname === "localhost"
    ? [url, ...["127.0.0.1", "[::1]"].map((address) => new URL(url.origin.replace("localhost", address)))]
    : [url];

export const isSocks = ({ protocol }: URL) => /^socks(4a?|5h?)?:$/.test(protocol);

/** The variables that say which proxy to use. */
export const proxySettingsOf = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => /^(https?|all|no)_proxy$/i.test(name)));

/** An entry of `NO_PROXY` covers its subdomains, and every port unless it names one. */
export function isCoveredBy(entry: string, url: URL): boolean {
  const name = entry.toLowerCase().replace(/^\*?\./, "");
  const places = [url.hostname, `${url.hostname}:${portOf(url)}`];
  return entry === "*" || places.some((place) => `.${place}`.endsWith(`.${name}`));
}

const isLoopback = ({ hostname }: URL) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** As curl takes it: with no scheme it is plain HTTP, and then with no port it is 1080. */
function readProxy(name: string, text: string): string {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (!url || !(/^https?:$/.test(url.protocol) || isSocks(url))) {
    throw new UserError(`${name} must name an HTTP or SOCKS proxy, such as http://proxy.example:3128.`);
  }
  if (!text.includes("://") && !/:\d+\/?$/.test(text)) url.port = "1080";
  return url.href;
}

/** The proxy for an address: the first of these variables that is set. Loopback is always reached directly. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv, names = usualNames(url)): string | undefined {
  const name = names.find((each) => proxyVariable(env, each));
  if (!name || isLoopback(url) || noProxyEntries(env).some((entry) => isCoveredBy(entry, url))) return undefined;
  return readProxy(name, proxyVariable(env, name) ?? "");
}

const usualNames = ({ protocol }: URL) => (protocol === "https:" ? ["HTTPS_PROXY", "HTTP_PROXY"] : ["HTTP_PROXY"]);

/** The header for the name and password in a URL, if it has them. */
export function basicAuthorization({ username, password }: URL, header: string): Record<string, string> {
  if (!username && !password) return {};
  return { [header]: `Basic ${Buffer.from(unescapeUrl(`${username}:${password}`)).toString("base64")}` };
}

/** A request for a run's port, as any program would make it of a proxy. */
export function throughPort(proxyUrl: string, url: string, headers: Record<string, string> = {}) {
  const proxy = new URL(proxyUrl);
  const added = Object.entries({ ...basicAuthorization(proxy, "proxy-authorization"), ...headers }).flat();
  return { origin: proxy.origin, path: url, added };
}
