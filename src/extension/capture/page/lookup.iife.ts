import type { Watch } from "../../../core/providers/watches";
import { ANSWER_EVENT, ASK_EVENT, WATCHES_CHANGED_EVENT, WATCHES_KEY } from "./protocol";

// Tells the tap of the addresses and providers that the user has added. It runs only for a user who has any. A page can
// overhear it, so it answers for one origin at a time and never gives the list.

const RETIRE_EVENT = "quota-watch:retire-lookup";

let watches: Watch[] | undefined;

function answer(event: Event): void {
  const found = watches?.filter(({ base }) => new URL(base).origin === (event as CustomEvent<unknown>).detail);
  dispatchEvent(new CustomEvent(ANSWER_EVENT, { detail: JSON.stringify(found ?? null) }));
}

// The newest is the only one.
dispatchEvent(new Event(RETIRE_EVENT));
addEventListener(RETIRE_EVENT, () => removeEventListener(ASK_EVENT, answer), { once: true });
addEventListener(ASK_EVENT, answer);

chrome.storage.local
  .get<Record<string, Watch[] | undefined>>(WATCHES_KEY)
  .catch(() => undefined)
  .then((stored) => {
    watches = stored?.[WATCHES_KEY] ?? [];
    dispatchEvent(new Event(WATCHES_CHANGED_EVENT));
  });
