import { BODY_EVENT, MAX_BODIES_PER_MESSAGE, MAX_BODY_EVENT_LENGTH } from "./protocol";

/** A message costs the page more than all the rest of the tap, so calls in quick succession share one. */
const BATCH_MS = 100;
const RETIRE_EVENT = "quota-watch:retire";

let bodies: string[] = [];
let batching: ReturnType<typeof setTimeout> | undefined;

function flush(): void {
  clearTimeout(batching);
  batching = undefined;
  // A bridge left from before an update has no extension to talk to.
  if (bodies.length > 0 && chrome.runtime?.id) {
    chrome.runtime.sendMessage({ type: "bodies", bodies }).catch(() => {});
    batching = setTimeout(flush, BATCH_MS);
  }
  bodies = [];
}

function pass(event: Event): void {
  const { detail } = event as CustomEvent<unknown>;
  if (typeof detail !== "string" || detail.length > MAX_BODY_EVENT_LENGTH) return;
  bodies.push(detail);
  // A notification is waiting for a refusal's body, and a hidden tab's timers can be a minute late.
  const isUrgent = document.hidden || !detail.includes('"status":2');
  if (!batching || isUrgent || bodies.length >= MAX_BODIES_PER_MESSAGE) flush();
}

// The newest bridge is the only one, so that no body is passed on twice.
dispatchEvent(new Event(RETIRE_EVENT));
const listening = new AbortController();
const { signal } = listening;
addEventListener(BODY_EVENT, pass, { signal });
addEventListener("pagehide", flush, { signal });
addEventListener(RETIRE_EVENT, () => listening.abort(), { signal });
