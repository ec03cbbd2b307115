import browser from "webextension-polyfill";
import { MAX_BODY_BYTES } from "../../providers/fields";

/**
 * While a filter is attached, Firefox neither closes a stream that the page has cancelled, nor tells the page that the
 * connection broke. So a body that trickles or stalls is let go, and its call estimated.
 */
const PACE_CHECK_MS = 3_000;
const MIN_BYTES_PER_CHECK = 16_384;
/** Our parsing waits about as long as the page's takes, so that the two do not compete for the processor. */
const PAGE_BYTES_PER_MS = 50_000;

/** Hands each chunk on to the page at once, and gives the whole text afterwards. */
export function copyBody(requestId: string, onText: (text: string) => void): void {
  const filter = browser.webRequest.filterResponseData(requestId);
  const chunks: ArrayBuffer[] = [];
  let size = 0;
  let sizeAtLastCheck = 0;

  const paceCheck = setInterval(() => {
    if (size - sizeAtLastCheck < MIN_BYTES_PER_CHECK) letGo();
    sizeAtLastCheck = size;
  }, PACE_CHECK_MS);

  function letGo(): void {
    clearInterval(paceCheck);
    chunks.length = 0;
    // One that never started, as for a reply that was redirected, would throw.
    if (filter.status === "transferringdata") filter.disconnect();
  }

  filter.onerror = () => clearInterval(paceCheck);
  filter.ondata = ({ data }) => {
    filter.write(data);
    chunks.push(data);
    size += data.byteLength;
    if (size > MAX_BODY_BYTES) letGo();
  };
  filter.onstop = () => {
    // First, since the page's request hangs until this is done.
    filter.close();
    clearInterval(paceCheck);
    // A reply that CORS keeps from the page comes with no body, and so stays unread.
    if (chunks.length === 0) return;
    setTimeout(async () => onText(await new Blob(chunks).text()), size / PAGE_BYTES_PER_MS);
  };
}
