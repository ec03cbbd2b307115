import type { Books } from "../../background/books";
import { headerValue, isEventStream } from "../../core/call/headers";
import { isWatched } from "../../core/settings";
import { readFields } from "../../providers/fields";
import { providerForUrl } from "../../providers/registry";
import { type BrowserCapture, type Caller, headerListOf, type RequestEvent } from "../browser-capture";
import type { CallRecorder } from "../call-recorder";
import { copyBody } from "./response-filter";

function callerOf({ originUrl, incognito = false, cookieStoreId = "default" }: RequestEvent): Caller {
  // By way of the origin, which also finds the site behind a `blob:` URL.
  const url = URL.parse(URL.parse(originUrl ?? "")?.origin ?? "") ?? undefined;
  return { url, isPrivate: incognito, cookieStore: cookieStoreId.replace("firefox-", "") };
}

/** Firefox hands an extension each body, tied to its request, so no script runs in any page. */
export const firefoxCapture = (books: Books, recorder: CallRecorder): BrowserCapture => ({
  headersOption: "blocking",
  callerOf,
  // Any earlier, the filter would double the calls that a service worker forwards.
  onHeaders(event) {
    const provider = providerForUrl(event.url);
    const contentType = headerValue(headerListOf(event.responseHeaders), "content-type");
    if (!provider || isEventStream(contentType) || !isWatched(books.settings, callerOf(event).url?.host ?? "")) return;
    copyBody(event.requestId, (text) => recorder.read(event, readFields(text, provider.fields)));
  },
});
