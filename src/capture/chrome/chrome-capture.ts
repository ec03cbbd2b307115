import type { Books } from "../../background/books";
import type { BrowserCapture } from "../browser-capture";
import { BodyMatcher } from "./body-matcher";
import { callerFinder } from "./callers";
import { readPageMessage } from "./read-page-message";
import { TapScripts } from "./tap-scripts";

/** Chrome shows an extension no body, so a script in the calling page reads it. */
export function chromeCapture(books: Books): BrowserCapture {
  const callerOf = callerFinder();
  const scripts = new TapScripts(books);
  const matcher = new BodyMatcher();
  return {
    // Without it, a refusal that has no CORS headers is never seen.
    headersOption: "extraHeaders",
    callerOf,
    onRequest: (event) => void scripts.onRequest(event, callerOf),
    expectBody: (ledger, call, event) => matcher.expectBody(ledger, call, event),
    applySettings: () => scripts.register(),
    takePageMessage(message, { origin, tab }) {
      const bodies = readPageMessage(message);
      if (!bodies || tab?.id === undefined) return false;
      const sender = { origin, tabId: tab.id };
      books.changeLater((ledger) => matcher.receive(ledger, bodies, sender));
      return true;
    },
  };
}
