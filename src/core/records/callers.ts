// A caller is a site, known by its host, or a script, known by its name. Text such as `nightly.py` could be either.

const SCRIPT_FILE = /\.([cm]?[jt]s|py|rb|php|pl|sh)$/i;
/** These say nothing of which job a file belongs to, so a script's name leaves them out. */
const COMMON_FOLDER = /^(\.*|src|dist|build|out|bin|lib|scripts)$/i;
const STARTS_WITH_HOST = /^([^\s./:]+(\.[^\s./:]+)+|localhost|\[[\da-f:]+\]|[^\s./:]+(?=:\d))(:\d+)?([/?#]|$)/i;

export const isScriptFile = (text: string) => SCRIPT_FILE.test(text);
export const isCommonFolder = (name: string) => COMMON_FOLDER.test(name);

/** The same however the name was typed, and however its file system composes accents. */
export const spellCaller = (name: string) => name.normalize().toLowerCase().replace(/\s+/g, " ").replaceAll("\\", "/");

/** The host that the text begins with, as a browser spells it. */
export function hostIn(text: string): string | undefined {
  const url = `https://${text}`;
  return STARTS_WITH_HOST.test(text) && URL.canParse(url) ? new URL(url).host : undefined;
}

/** A host covers its subdomains, and every port unless it names one. */
function coversSite(entry: string, site: string): boolean {
  const isPlainHost = !/[^\w.:-]/.test(entry);
  const host = isPlainHost ? entry : (hostIn(entry) ?? entry);
  const isWithin = (name: string) => name === host || (host.includes(".") && name.endsWith(`.${host}`));
  return isWithin(site) || isWithin(site.replace(/:\d+$/, ""));
}

/** A script is named by its file, and by one folder if many jobs have such a file. The entry may be any path to it. */
function coversScript(entry: string, script: string): boolean {
  if (!entry.includes("/") && !isScriptFile(entry)) return false;
  const [entryFile, ...entryFolders] = entry.split("/").reverse();
  const [scriptFile, ...scriptFolders] = script.split("/").reverse();
  const entryFolder = entryFolders.find((folder) => !isCommonFolder(folder));
  const scriptFolder = scriptFolders.find((folder) => !isCommonFolder(folder));
  return entryFile === scriptFile && (!entryFolder || !scriptFolder || entryFolder === scriptFolder);
}

/** Whether an entry of the ignored list means this caller, read as a site or as a script. */
export function covers(entry: string, caller: string): boolean {
  const name = spellCaller(caller);
  if (name === entry || coversSite(entry, name) || coversScript(entry, name)) return true;
  // A module such as `données.nightly` is listed as the host that it looks like.
  return entry.includes("xn--") && hostIn(name) === entry;
}
