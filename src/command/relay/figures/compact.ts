import { getOrMake } from "../../../core/utilities/lists";

/** Far more than the keys, scripts and endpoints that are in use at one time. */
const MAX_TEXTS = 10_000;
/** Those that most calls have in common with others. */
const SHARED_FIELDS = ["provider", "keyId", "keyHint", "site", "journal", "endpoint", "organizationId"];

const texts = new Map<string, string>();

/**
 * The engine holds its last three minutes of calls in memory, which in a flood is most of the relay's. So they share one copy
 * of each text, and lose what only the extension and the index of runs use.
 */
export function compacted(entry: unknown): unknown {
  if (typeof entry !== "object" || entry === null) return entry;
  const { fingerprint: _fingerprint, digest: _digest, runIds: _runIds, ...call } = entry as Record<string, unknown>;
  if (texts.size > MAX_TEXTS) texts.clear();
  for (const name of SHARED_FIELDS) {
    const text = call[name];
    if (typeof text === "string") call[name] = getOrMake(texts, text, () => text);
  }
  return call;
}
