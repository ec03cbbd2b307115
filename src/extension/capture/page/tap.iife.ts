import { followWatches } from "./find-watch";
import { canHook, quietly } from "./hooks";
import { flush } from "./outbox";
import { BODIES_EVENT } from "./protocol";
import { tapFetch } from "./tap-fetch";
import { tapXhr } from "./tap-xhr";

quietly(() => {
  // The tap is injected again whenever the background has lost track of it, and outlives an update of the extension.
  // One from an older release, which tells of bodies in another way, has another mark.
  const mark = Symbol.for(BODIES_EVENT);
  if (mark in window || !canHook()) return;
  Object.defineProperty(window, mark, {});
  followWatches();
  addEventListener("pagehide", flush);
  quietly(tapFetch);
  quietly(tapXhr);
});
