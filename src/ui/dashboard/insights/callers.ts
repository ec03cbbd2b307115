import type { Call } from "../../../engine/records/call";
import type { Day } from "../../../engine/records/day";

export type CallerKind = "Site" | "Script" | "Site or script";

function kindOfAll(kinds: Iterable<CallerKind>): CallerKind {
  const [only = "Site", ...others] = new Set(kinds);
  return others.length > 0 ? "Site or script" : only;
}

/** What to head a column with that names these calls' callers. */
export const callerKindOf = (calls: readonly Call[]) =>
  kindOfAll(calls.map(({ journal }) => (journal ? "Script" : "Site")));

/** Where a day's calls can have been recorded: in this profile, or in the journal of a relay that it has heard from. */
export interface Sources {
  own: string;
  journals: string[];
}

/** Gives the kind of any list of callers in these days. */
export function callerKindsIn(days: readonly Day[], { own, journals }: Sources) {
  function kindOfSource(source: string): CallerKind {
    if (journals.includes(source)) return "Script";
    // Any other is a restored profile's, or a team's other machine's.
    return source === own || journals.length === 0 ? "Site" : "Site or script";
  }
  const kindsByName = new Map<string, Set<CallerKind>>();
  for (const { source, lines } of days) {
    const kind = kindOfSource(source);
    for (const { site } of lines) if (site !== null) kindsByName.set(site, new Set(kindsByName.get(site)).add(kind));
  }
  return (names: readonly string[]) => kindOfAll(names.flatMap((name) => [...(kindsByName.get(name) ?? [])]));
}
