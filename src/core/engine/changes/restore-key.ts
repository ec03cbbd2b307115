import type { Context } from "../../records/context";
import { type Key, nothingSaid, type Said, type TypedBalance, withLearned } from "../../records/key";
import { noteStale } from "../../records/observations";
import { groupBy, lowest } from "../../utilities/lists";

export type FilledOfKey = keyof Said | "plan" | "merge";

/** A balance that either side has removed stays removed. Ours keep their places. */
function joinTyped(ours: TypedBalance[], theirs: TypedBalance[]): TypedBalance[] {
  const copiesById = groupBy([...ours, ...theirs], ({ id }) => id);
  return [...copiesById.values()].map((copies) => ({
    ...copies[0],
    removed: copies.some(({ removed }) => removed) || undefined,
  }));
}

/** The items, and those of the others that are about another key. */
const besides = <Item extends { keyId: string }>(items: Item[], others: Item[]) => [
  ...items,
  ...others.filter(({ keyId }) => !items.some((item) => item.keyId === keyId)),
];

/** An incident that the user was told of in either profile is no news. */
function joinTold(ours: Key["told"], theirs: Key["told"]): Key["told"] {
  const isLater = (topic: string, upTo = 0) => upTo > (ours?.[topic]?.upTo ?? 0);
  const later = Object.entries(theirs ?? {}).filter(([topic, { upTo }]) => isLater(topic, upTo));
  return later.length > 0 ? { ...ours, ...Object.fromEntries(later) } : ours;
}

/**
 * The provider's word is joined, and so are the plans, typed balances and merges that its figures rest on. A key that is new
 * here comes with its settings. Those of a key that is here already fill what is unset only `withSettings`.
 */
export function restoreKey({ store }: Context, theirs: Key, withSettings: boolean) {
  const known = store.peek("keys", theirs.id);
  const ours: Key = known ?? { ...theirs, ...nothingSaid() };

  const isUnset = (name: keyof Said) => ours.said[name] === undefined && theirs.said[name] !== undefined;
  const unset = withSettings || !known ? (Object.keys(theirs.said) as (keyof Said)[]).filter(isUnset) : [];
  const said = { ...ours.said, ...Object.fromEntries(unset.map((name) => [name, theirs.said[name]])) };
  const filled: FilledOfKey[] = unset.filter((name) => theirs.said[name]);

  // The relay's plan is taken again if it is later than the other record's.
  const isChosenByUser = ({ plans }: Key) => plans.some(({ isFromRelay }) => !isFromRelay);
  const ourPlans = isChosenByUser(theirs) && !isChosenByUser(ours) ? [] : ours.plans;
  const firstChoiceAt = lowest(ourPlans, ({ at }) => at);
  const earlierPlans = theirs.plans.filter(({ at }) => at < firstChoiceAt);
  if (ourPlans.length === 0 && earlierPlans.length > 0) filled.push("plan");

  const typed = joinTyped(ours.typed, theirs.typed);
  const changedTyped = typed.filter(
    ({ removed }, index) => index >= ours.typed.length || removed !== ours.typed[index]?.removed,
  );
  for (const { at } of changedTyped) noteStale(store, { provider: ours.provider, keyId: ours.id }, at);

  const laterLinks = theirs.links.filter(
    ({ keyId, at }) => !ours.links.some((link) => link.keyId === keyId && link.at >= at),
  );
  if (laterLinks.some(({ kind }) => kind === "merged")) filled.push("merge");

  store.put("keys", {
    ...withLearned(ours, theirs),
    carried: ours.carried ?? theirs.carried,
    said,
    typed,
    plans: [...earlierPlans, ...ourPlans],
    links: laterLinks.length > 0 ? besides(laterLinks, ours.links) : ours.links,
    told: joinTold(ours.told, theirs.told),
  });
  return { filled, typedAdded: changedTyped.filter(({ removed }) => !removed).length };
}
