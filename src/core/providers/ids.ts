/** Paths of the relay's own, and a word of its options. */
const RESERVED_IDS = ["journal", "budgets", "metrics", "control", "none"];
/** Leaves room for a number within the 32 characters that an id can have. */
const MAX_STEM_LENGTH = 28;

export const isReservedId = (id: string) => RESERVED_IDS.includes(id) || id in {};

/** The wanted id, or else the first of `wanted-2`, `wanted-3` and so on that no provider has. */
export function freeId(wanted: string, takenIds: readonly string[]): string {
  const stem = wanted.slice(0, MAX_STEM_LENGTH);
  let id = stem;
  for (let number = 2; isReservedId(id) || takenIds.includes(id); number++) id = `${stem}-${number}`;
  return id;
}
