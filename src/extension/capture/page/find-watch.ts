import { isUnder } from "../../../core/providers/requests";
import type { Watch } from "../../../core/providers/watches";
import { quietly } from "./hooks";
import { ANSWER_EVENT, ASK_EVENT, WATCHES_CHANGED_EVENT } from "./protocol";

const MAX_ORIGINS = 1_000;

/** Put in by the build, so that a page need not load the providers. */
declare const BUILT_IN_WATCHES: Watch[];

const builtIn = BUILT_IN_WATCHES;
const added = new Map<string, Watch[]>();
/** Defined while the lookup script is reading the list. */
let waiting: (() => void)[] | undefined;

export const isLookupPending = () => waiting !== undefined;

/** Does nothing unless one is pending. */
export const afterLookup = (action: () => void) => void waiting?.push(action);

export function followWatches(): void {
  addEventListener(WATCHES_CHANGED_EVENT, () => {
    const actions = waiting ?? [];
    waiting = undefined;
    added.clear();
    for (const action of actions) quietly(action);
  });
}

/** Events cross between the worlds at once, so the answer is here when the question returns. */
function addedAt(origin: string): Watch[] {
  const known = added.get(origin);
  if (known) return known;
  if (added.size >= MAX_ORIGINS) added.clear();
  let found: Watch[] = [];
  function take(event: Event): void {
    const answer: Watch[] | null = JSON.parse((event as CustomEvent<string>).detail);
    if (answer) found = answer;
    else waiting ??= [];
  }
  addEventListener(ANSWER_EVENT, take);
  dispatchEvent(new CustomEvent(ASK_EVENT, { detail: origin }));
  removeEventListener(ANSWER_EVENT, take);
  added.set(origin, found);
  return found;
}

/** The URL may be relative to the page. */
export function findWatch(given: string): Watch | undefined {
  const known = builtIn.find(({ base }) => isUnder(base, given));
  const url = known ? null : URL.parse(given, document.baseURI);
  return url ? addedAt(url.origin).find(({ base }) => isUnder(base, url.href)) : known;
}
