import { BODIES_EVENT, MAX_BODIES_LENGTH } from "./protocol";

// Only a script in the extension's own world can send a message.

const RETIRE_EVENT = "quota-watch:retire";

function pass(event: Event): void {
  const { detail } = event as CustomEvent<unknown>;
  // A bridge left from before an update has no extension to talk to.
  if (typeof detail === "string" && detail.length <= MAX_BODIES_LENGTH && chrome.runtime?.id) {
    chrome.runtime.sendMessage({ type: "bodies", bodies: detail }).catch(() => {});
  }
}

// The newest bridge is the only one, so that no body is passed on twice.
dispatchEvent(new Event(RETIRE_EVENT));
addEventListener(RETIRE_EVENT, () => removeEventListener(BODIES_EVENT, pass), { once: true });
addEventListener(BODIES_EVENT, pass);
