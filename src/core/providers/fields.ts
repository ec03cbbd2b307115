import { memoized } from "../utilities/lists";
import type { Fields } from "./provider";

/** A larger body is left unread, and its call estimated. */
export const MAX_BODY_BYTES = 32 * 1024 * 1024;
export const MAX_FIELD_LENGTH = 400;
/** Ten times a definition's own limit, which leaves out the spaces and line ends that an editor may add. */
export const MAX_DEFINITION_FILE_BYTES = 200_000;
export const DEFINITION_TOO_LONG = "A definition can have at most 20 kB.";

/** Once for each list, since a page pays for this at each call. */
const splitPaths = /* @__PURE__ */ memoized((paths: readonly string[]) =>
  paths.map((path) => ({ path, names: path.split(".") })),
);

/** Takes the scalars at exact paths, so that a scraped payload with the same key names is never mistaken for them. */
export function pickFields(json: unknown, paths: readonly string[]): Fields {
  const fields: Record<string, string | number> = {};
  for (const { path, names } of splitPaths(paths)) {
    let value = json;
    for (let depth = 0; depth < names.length && value !== undefined; depth++) {
      const name = names[depth] ?? "";
      value = typeof value === "object" && value && Object.hasOwn(value, name) ? Reflect.get(value, name) : undefined;
    }
    if (typeof value === "number" && Number.isFinite(value)) {
      fields[path] = value;
    } else if (typeof value === "string" || typeof value === "boolean") {
      fields[path] = String(value).slice(0, MAX_FIELD_LENGTH);
    }
  }
  return fields;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A body that is cut off or not JSON has no fields. */
export const readFields = (text: string, paths: readonly string[]) => pickFields(parseJson(text), paths);

/** Names joined by dots. None can lead into a list. */
export const isBodyPath = (path: string) =>
  path.length <= 100 && path.split(".").every((name) => /^(?!\d+$)[^\s[\]*]([^[\]*]*[^\s[\]*])?$/.test(name));
