/**
 * The variables by which a run tells its glue what to do. The Python and Ruby glue beside this file read them in the
 * same way. Each table has a row on each line and tabs between its columns, since loading a JSON parser before a
 * program starts can clash with the version that the program wants.
 */

/** What a run inside this one needs to know, as JSON. A child whose environment has another value is left alone. */
export const RUN = "QUOTA_WATCH_RUN";
/** The run's port on 127.0.0.1. */
export const PORT = "QUOTA_WATCH_RUN_PORT";
/** The certificate of the run's authority. */
export const AUTHORITY = "QUOTA_WATCH_RUN_AUTHORITY";
/** Columns: a watched host, its port, and the address that stands for the host where a program looks it up first. */
export const HOSTS = "QUOTA_WATCH_RUN_HOSTS";
/** Columns: a variable, what it must begin with for glue to be loaded, and what parts that from the rest of its value. */
export const LOADERS = "QUOTA_WATCH_RUN_LOADERS";
/** Columns: the folder of the launchers; and the PATH that they were made for, without which they would stand for nothing. */
export const LAUNCHERS = "QUOTA_WATCH_RUN_LAUNCHERS";
/**
 * Columns: a variable; its value for programs that use the run's proxy; the user's own value; a value that replaces the
 * user's where a proxy of the user's would otherwise take the watched calls away; and the value that replaces the
 * second column for a child that is not given the user's.
 */
export const SWAPS = "QUOTA_WATCH_RUN_SWAPS";

export type Environment = Record<string, string | undefined>;

export const toTable = (rows: string[][]) =>
  rows.map((row) => row.map((cell) => cell.replace(/[\t\n]/g, " ")).join("\t")).join("\n");

export const rowsOf = (table: string | undefined) => (table ? table.split("\n").map((row) => row.split("\t")) : []);

/** An empty value removes the variable. */
export function put(env: Environment, name: string, value: string | undefined): void {
  if (value) env[name] = value;
  else delete env[name];
}

const SECURE_PROXY = /^(https|all)_proxy$/i;
const PROXY_NAMES = ["http_proxy", "https_proxy", "all_proxy"];

/** Gives a process the user's own values back. A value that was changed on its way here stays as it is. */
export function hideSwaps(env: Environment): void {
  const unchanged = rowsOf(env[SWAPS]).filter(([name = "", ours]) => (env[name] ?? "") === ours);
  for (const [name = "", , own] of unchanged) put(env, name, own);
  if (!PROXY_NAMES.some((name) => env[name] || env[name.toUpperCase()])) return;
  for (const [name = "", , own, besideProxy] of unchanged) put(env, name, besideProxy || own);
}

/** The environment that keeps a child watched, whatever it was to be given. `carried` has the run's own variables. */
export function forChild(given: Environment, carried: Environment): Environment {
  if ((given[RUN] ?? carried[RUN]) !== carried[RUN]) return given;
  const env = { ...carried, ...given };
  for (const [name = "", ours = "", separator] of rowsOf(env[LOADERS])) {
    // Python runs only the first `sitecustomize` that it finds, and a tracing launcher puts its own in front.
    const rest = env[name]?.replace(`${separator}${ours}`, "");
    if (!env[name]?.startsWith(ours)) env[name] = rest ? `${ours}${separator}${rest}` : ours;
  }
  for (const [folder = "", ownPath = ""] of rowsOf(env[LAUNCHERS])) {
    if (env.PATH?.includes(ownPath) && !env.PATH.includes(folder)) env.PATH = `${folder}:${env.PATH}`;
  }
  const swaps = rowsOf(env[SWAPS]).map(([name = "", ours = "", own = "", besideProxy = "", bare = ""]) =>
    !env[name] && own ? [name, bare, "", besideProxy, bare] : [name, ours, own, besideProxy, bare],
  );
  // Programs differ in which of these they prefer, so beside a proxy that the job names they must find none of the run's.
  const isProxy = (name = "") => SECURE_PROXY.test(name);
  const namesProxy = swaps.some(
    ([name = "", ours, own]) => isProxy(name) && ![ours, own, ""].includes(env[name] ?? ""),
  );
  for (const [name = "", ours, own, besideProxy] of swaps) {
    if (namesProxy && isProxy(name)) continue;
    if (!env[name] || env[name] === own || env[name] === besideProxy) put(env, name, ours);
  }
  return { ...env, [SWAPS]: toTable(swaps) };
}
