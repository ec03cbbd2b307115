import type { Environment } from "../../glue/variables";
import { isCoveredBy, noProxyEntries, proxyVariable } from "../../relay/network/proxies";
import { SYSTEM } from "../../relay/system";

const inBothCases = (variables: Environment): Environment =>
  Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => [
      [name, value],
      [name.toLowerCase(), value],
    ]),
  );

const PAC_KINDS: Record<string, string> = { "http:": "PROXY", "https:": "HTTPS", "socks4:": "SOCKS" };

function pacRoute(env: Environment, name: string): string {
  const given = proxyVariable(env, "ALL_PROXY") ?? proxyVariable(env, name) ?? "";
  const proxy = URL.parse(given.includes("://") ? given : `http://${given}`);
  return proxy ? `${PAC_KINDS[proxy.protocol] ?? "SOCKS5"} ${proxy.host}` : "DIRECT";
}

/** A script that leads a browser where the user's own variables would have. */
function pacUrl(env: Environment): string {
  const plain = pacRoute(env, "HTTP_PROXY");
  const secure = pacRoute(env, "HTTPS_PROXY");
  const patterns = noProxyEntries(env).map((entry) => `*${entry.replace(/:\d+$/, "")}`);
  const script = `function FindProxyForURL(url, host) {
    if (${JSON.stringify(patterns)}.some((pattern) => shExpMatch(host, pattern))) return "DIRECT";
    return url.startsWith("http:") ? ${JSON.stringify(plain)} : ${JSON.stringify(secure)};
  }`;
  return `data:application/x-ns-proxy-autoconfig;base64,${Buffer.from(script).toString("base64")}`;
}

/** Browsers that obey the proxy variables take no password from them. Each prefers a setting of its own. */
function browserVariables(env: Environment): Environment {
  if (!SYSTEM.browsersTakeProxy) return {};
  const script = pacUrl(env);
  const firefoxPreferences = `pref("network.proxy.type", 2); pref("network.proxy.autoconfig_url", "${script}");`;
  return {
    auto_proxy: env.auto_proxy ?? script,
    MOZ_DEFAULT_PREFS: firefoxPreferences + (env.MOZ_DEFAULT_PREFS ?? ""),
  };
}

/** For programs that use the run's proxy. An empty value removes its variable. */
export function proxyVariables(env: Environment, proxyUrl: string, origins: readonly URL[]): Environment {
  const entries = noProxyEntries(env);
  // An entry must not lead a watched call past the run. The proxy still goes by the user's whole list.
  const kept = entries.filter((entry) => !origins.some((origin) => isCoveredBy(entry, origin)));
  const variables: Environment = { HTTPS_PROXY: proxyUrl, NO_PROXY: kept.join(",") };
  if (entries.includes("*")) Object.assign(variables, { HTTP_PROXY: "", ALL_PROXY: "" });
  if (origins.some(({ protocol }) => protocol === "http:")) variables.HTTP_PROXY = proxyUrl;
  // Unchanged, but named so that the glue can tell when a job changes them.
  const unchanged = { ALL_PROXY: env.ALL_PROXY ?? "", all_proxy: env.all_proxy ?? "" };
  return { ...unchanged, ...inBothCases(variables), ...browserVariables(env) };
}

/** For a process with glue and a proxy of the user's. The relay sends the watched calls on by way of that proxy. */
export function bypassVariables(env: Environment, origins: readonly URL[]): Environment {
  const entries = noProxyEntries(env);
  if (entries.includes("*")) return {};
  return inBothCases({ NO_PROXY: [...entries, ...origins.map(({ host }) => host)].join(",") });
}
