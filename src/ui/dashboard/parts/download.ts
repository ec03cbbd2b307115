import { localDate, MINUTE_MS } from "../../../basics/time";

export function download(file: Blob, what: string, extension: string): void {
  const href = URL.createObjectURL(file);
  const name = `quota-watch-${what}-${localDate(Date.now())}.${extension}`;
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE_MS);
}
