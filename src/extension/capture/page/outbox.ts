import { quietly } from "./hooks";
import { BODIES_EVENT, MAX_BODIES_LENGTH, MAX_BODIES_PER_MESSAGE, type TappedBody } from "./protocol";

/** A message costs the page more than all the rest of the tap, so calls in quick succession share one. */
const BATCH_MS = 100;

// Saved before the page can replace them, as a test's fake timers do.
const { setTimeout, clearTimeout } = window;

let bodies: TappedBody[] = [];
let batching: number | undefined;

function dispatch(some: TappedBody[]): void {
  const detail = JSON.stringify(some);
  if (detail.length <= MAX_BODIES_LENGTH) dispatchEvent(new CustomEvent(BODIES_EVENT, { detail }));
  else if (some.length > 1) for (const body of some) dispatch([body]);
}

export function flush(): void {
  const due = bodies;
  bodies = [];
  clearTimeout(batching);
  batching = due.length > 0 ? setTimeout(flush, BATCH_MS) : undefined;
  if (due.length > 0) quietly(() => dispatch(due));
}

export function send(body: TappedBody): void {
  bodies.push(body);
  // A notification is waiting for a refusal's body, and a hidden tab's timers can be a minute late.
  const cannotWait = body.status >= 400 || document.hidden;
  if (cannotWait || !batching || bodies.length >= MAX_BODIES_PER_MESSAGE) flush();
}
