import { followWatches } from "./find-watch";
import { canHook, quietly } from "./hooks";
import { tapFetch } from "./tap-fetch";
import { tapXhr } from "./tap-xhr";

quietly(() => {
  // The tap is injected again whenever the background has lost track of it, and outlives an update of the extension.
  const mark = Symbol.for("quota-watch");
  if (mark in window || !canHook()) return;
  Object.defineProperty(window, mark, {});
  followWatches();
  quietly(tapFetch);
  quietly(tapXhr);
});
