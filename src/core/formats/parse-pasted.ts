import * as v from "valibot";
import { BaseSchema, type Definition, readDefinition } from "../providers/definition";
import { hostIn, isScriptFile, spellCaller } from "../records/callers";
import { UserError } from "../utilities/errors";
import { MAX_SCRIPT_NAME_LENGTH } from "./relay";

const MAX_PASTED_LENGTH = 2_000;
const MAX_PATH_LENGTH = 200;
const MAX_PORT = 65_535;

/** Without the spaces, invisible characters, quotes and end punctuation that copying brings along. */
const unwrap = (text: string) => text.replace(/\p{Cf}/gu, "").replace(/^[\s"'`“”‘’<]+|[\s"'`“”‘’>,;\\]+$/g, "");

function refuseLong(text: string, what: string): void {
  if (text.length > MAX_PASTED_LENGTH) throw new UserError(`That is too long to be ${what}.`);
}

/** A key as copied from a dashboard, an `.env` file, a shell, JSON or a header. */
export function parseKey(pasted: string): string {
  refuseLong(pasted, "a key");
  // An `=` with nothing but more of them after it is base64 padding, not an assignment.
  const name =
    /^(?:(?:export|set|const|let)\s+|\$env:|(?:-H|--header)\s+["']?|api )?[A-Za-z_][\w-]*["']?\s*(?:=(?=\s*[^=\s])|:(?=[\s"']))/i;
  const value = unwrap(unwrap(pasted.replace(/\s+#\s.*/, "")).replace(name, ""));
  const bare = unwrap(value.replace(/^(?:(?:authorization|x-api-key):)?(?:bearer(?:\s+|$))?/i, ""));
  // From the end of a line of code, or of a sentence.
  const key = bare.replace(/[\s"'`,;)\]}]+$|(?<!\.)\.$/, "");
  if (!key) throw new UserError("Paste a key first.");
  if (/[•*…]|\.{3}/.test(key)) throw new UserError("That key is partly hidden. Copy the whole key.");
  if (/\s/.test(key)) throw new UserError("That has a space or a line break inside it. Paste one key alone.");
  if (/[^\x21-\x7e]|["'`()[\]{}]/.test(key))
    throw new UserError("That has characters that no key has. Copy the key again.");
  return key;
}

export const isHost = (text: string) => /^(?:[\w.-]{1,253}|\[[\da-f:]+\])(?::\d+)?$/.test(text);

/** The host of a site, given as a host or as any of its addresses; or a script, by its name or a path to it. In lower case. */
export function parseSite(typed: string): string {
  refuseLong(typed, "a site");
  const text = spellCaller(unwrap(typed).replace(/^\*\./, ""));
  // A script's name can have spaces, but hardly between two names with dots.
  if (/\.\w+[\s,;]+\S+\.\w/.test(text))
    throw new UserError("That is more than one. Give each site or script by itself.");
  const isUrl = text.includes("://");
  const host = isUrl ? URL.parse(text)?.host : hostIn(text);
  // `résumé.py` is a fine host too, and as it is typed it covers both.
  if (host && isHost(host) && (isUrl || !isScriptFile(text))) return host;
  const longest = text.includes("/") ? MAX_PATH_LENGTH : MAX_SCRIPT_NAME_LENGTH;
  if (text && !text.endsWith("/") && !isUrl && [...text].length <= longest) return text.replace(/^\.\//, "");
  throw new UserError("Enter a site such as example.com, or a script such as nightly.py.");
}

export function parseBase(pasted: string): string {
  refuseLong(pasted, "an address");
  const { success, output, issues } = v.safeParse(BaseSchema, unwrap(pasted), {
    abortEarly: true,
    abortPipeEarly: true,
  });
  if (success) return output;
  throw new UserError(`"base" ${issues[0].message}.`);
}

export function parseDefinition(given: unknown): Definition {
  const read = readDefinition(given);
  if ("fault" in read) throw new UserError(read.fault);
  return read.definition;
}

/** The link may come with the rest of the line that the relay printed. */
export function parsePairingLink(pasted: string): { origin: string; code: string } {
  refuseLong(pasted, "the link");
  const [, port, code] =
    /(?:^|\s|http:\/\/)(?:127\.0\.0\.1|localhost):(\d{1,5})\/?#([\w-]+)/.exec(unwrap(pasted)) ?? [];
  if (!port || !code || Number(port) > MAX_PORT) {
    throw new UserError("That is not the link. Copy all that quota-watch link prints: http://127.0.0.1:…/#…");
  }
  return { origin: `http://127.0.0.1:${port}`, code };
}
