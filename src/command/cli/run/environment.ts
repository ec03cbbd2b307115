import { isIPv4 } from "node:net";
import { delimiter, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import {
  AUTHORITY,
  type Environment,
  forChild,
  HOSTS,
  LAUNCHERS,
  LOADERS,
  PORT,
  put,
  RUN,
  rowsOf,
  SWAPS,
  toTable,
} from "../../glue/variables";
import { hostOf, portOf, spellingsOf } from "../../relay/network/proxies";
import { SYSTEM } from "../../relay/system";
import type { OuterRun } from "../common/nesting";
import { bypassVariables, proxyVariables } from "./proxy-variables";
import type { Trust } from "./trust";

const gluePath = (name: string) => fileURLToPath(new URL(/* @vite-ignore */ `glue/${name}`, import.meta.url));

/** The variables that load the glue, each with what parts its values. */
const LOADER_SEPARATORS = { NODE_OPTIONS: " ", PYTHONPATH: delimiter, RUBYOPT: " " };

export function loaders(): string[][] {
  const row = (name: keyof typeof LOADER_SEPARATORS, value: string) => [name, value, LOADER_SEPARATORS[name]];
  const ruby = gluePath("ruby/quota_watch_glue.rb");
  // RUBYOPT has no quoting. The whole path is better where it fits, since a script may replace RUBYLIB.
  const forRuby = /\s/.test(ruby)
    ? [row("RUBYOPT", "-rquota_watch_glue"), ["RUBYLIB", dirname(ruby), delimiter]]
    : [row("RUBYOPT", `-r${ruby}`)];
  return [
    row("NODE_OPTIONS", `--require ${JSON.stringify(gluePath("node.cjs"))}`),
    row("PYTHONPATH", gluePath("python")),
    ...forRuby,
  ];
}

/** The address that stands for a host is never connected to, since the glue knows it again. It is on loopback in case it should be. */
function hostRows(origins: readonly URL[]): string[][] {
  const places = origins.flatMap(spellingsOf);
  const hosts = [...new Set(places.map(hostOf))];
  // `isIP` would take 5 ms to compile its pattern for IPv6.
  const isAddress = (host: string) => isIPv4(host) || host.includes(":");
  const standInFor = (host: string) =>
    isAddress(host) || host === "localhost" ? host : `127.47.82.${hosts.indexOf(host) + 1}`;
  return places.map((place) => [hostOf(place), String(portOf(place)), standInFor(hostOf(place))]);
}

/** Where case makes no difference, each variable that a run changes goes by one spelling, or removing one would remove both. */
function inOneCase(env: Environment): Environment {
  if (!SYSTEM.ignoresCaseOfVariables) return env;
  const merged: Environment = {};
  for (const [name, value] of Object.entries(env)) {
    const isChanged = /^(\w+_proxy|path|node_options|pythonpath|rubyopt)$/i.test(name);
    merged[isChanged ? name.toUpperCase() : name] ||= value;
  }
  return merged;
}

/** The environment that this process would have had outside any run. */
export function usersOwn(env: Environment): Environment {
  const own = inOneCase(Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith(RUN))));
  for (const [name = "", ours, value, besideProxy] of rowsOf(env[SWAPS])) {
    if (![ours, besideProxy].includes(own[name] ?? "")) continue;
    put(own, name, value);
  }
  const launchers = rowsOf(env[LAUNCHERS]).map(([folder = ""]) => ["PATH", folder, delimiter]);
  for (const [name = "", ours = "", separator] of [...rowsOf(env[LOADERS]), ...launchers]) {
    const rest = own[name]?.replace(`${ours}${separator}`, "").replace(`${separator}${ours}`, "").replace(ours, "");
    put(own, name, rest);
  }
  return own;
}

/** The user's environment, with what leads a command's watched calls to the run's port. */
export function commandEnvironment(
  own: Environment,
  run: OuterRun,
  authority: string,
  trust: Trust,
  launcherFolder: string | undefined,
): Environment {
  const origins = run.origins.map((origin) => new URL(origin));
  const bypass = bypassVariables(own, origins);
  const ours = inOneCase({ ...trust.own, ...proxyVariables(own, run.proxyUrl, origins) });
  const bare = { ...trust.bare, ...proxyVariables({}, run.proxyUrl, origins) };
  const swaps = Object.keys(ours).map((name) => [name, ...[ours, own, bypass, bare].map((env) => env[name] ?? "")]);
  return forChild(own, {
    [RUN]: JSON.stringify(run),
    [PORT]: new URL(run.proxyUrl).port,
    [AUTHORITY]: authority,
    [HOSTS]: toTable(hostRows(origins)),
    [LOADERS]: toTable(loaders()),
    [LAUNCHERS]: toTable(launcherFolder ? [[launcherFolder, own.PATH ?? ""]] : []),
    [SWAPS]: toTable(swaps),
  });
}
