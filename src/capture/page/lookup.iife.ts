import type { Watch } from "../../providers/watches";
import { ANSWER_EVENT, ASK_EVENT, WATCHES_CHANGED_EVENT, WATCHES_KEY } from "./protocol";

// Tells the tap of the addresses and providers that the user has added. It runs only where there are any, or were. A page
// can overhear it, so it answers for one origin at a time and never gives the list.

const RETIRE_EVENT = "quota-watch:retire-lookup";

chrome.storage.local.get<Record<string, Watch[] | undefined>>(WATCHES_KEY).then(({ [WATCHES_KEY]: watches = [] }) => {
  function answer(event: Event): void {
    const origin = (event as CustomEvent<unknown>).detail;
    const found = watches.filter(({ base }) => new URL(base).origin === origin);
    if (found.length > 0) dispatchEvent(new CustomEvent(ANSWER_EVENT, { detail: JSON.stringify(found) }));
  }
  // One from before answers until this can, and no longer.
  dispatchEvent(new Event(RETIRE_EVENT));
  addEventListener(RETIRE_EVENT, () => removeEventListener(ASK_EVENT, answer), { once: true });
  addEventListener(ASK_EVENT, answer);
  dispatchEvent(new Event(WATCHES_CHANGED_EVENT));
});
