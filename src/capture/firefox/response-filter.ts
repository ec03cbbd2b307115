import browser from "webextension-polyfill";
import { MAX_BODY_BYTES } from "../../providers/fields";

/** Hands each chunk on to the page at once, and gives the whole text afterwards. A body too large or broken gives nothing. */
export function copyBody(requestId: string, onText: (text: string) => void): void {
  const filter = browser.webRequest.filterResponseData(requestId);
  let chunks: ArrayBuffer[] = [];
  let size = 0;
  filter.ondata = ({ data }) => {
    filter.write(data);
    chunks.push(data);
    size += data.byteLength;
    if (size <= MAX_BODY_BYTES) return;
    chunks = [];
    filter.disconnect();
  };
  filter.onstop = async () => {
    // First, since the page's request hangs until this is done.
    filter.close();
    // A reply that CORS keeps from the page comes with no body, and so stays unread.
    if (chunks.length > 0) onText(await new Blob(chunks).text());
  };
}
