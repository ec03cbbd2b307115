import { distance } from "fastest-levenshtein";

const MOST_SLIPS = 2;

/** A sentence to go after another, or nothing if no name is near. */
export function didYouMean(given: string, names: readonly string[]): string {
  const slipsTo = (name: string) => (given.length > 2 && name.startsWith(given) ? 0 : distance(given, name));
  const [nearest] = names.toSorted((a, b) => slipsTo(a) - slipsTo(b));
  return nearest && slipsTo(nearest) <= MOST_SLIPS ? ` Did you mean ${nearest}?` : "";
}
