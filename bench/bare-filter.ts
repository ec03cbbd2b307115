import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { APIS } from "../sandbox/simulators/apis";

const MANIFEST = {
  manifest_version: 3,
  name: "Bare filter",
  version: "1",
  background: { scripts: ["background.js"] },
  permissions: ["webRequest", "webRequestBlocking", "webRequestFilterResponse", "notifications"],
  host_permissions: ["http://*/*", "https://*/*"],
  browser_specific_settings: { gecko: { id: "bare-filter@example.com" } },
};

const BACKGROUND = `
  browser.runtime.onMessage.addListener(async () => ({}));
  browser.webRequest.onHeadersReceived.addListener(
    ({ requestId }) => {
      const filter = browser.webRequest.filterResponseData(requestId);
      filter.ondata = ({ data }) => filter.write(data);
      filter.onstop = () => filter.close();
    },
    { urls: ["${APIS.webscrape.origin}/*"] },
    ["blocking"],
  );`;

/** Gives the folder of an add-on that only passes each body through a filter: the least that reading one can cost. */
export function writeBareFilter(): string {
  const folder = mkdtempSync(join(tmpdir(), "quota-watch-bare-filter-"));
  const files = {
    "manifest.json": JSON.stringify(MANIFEST),
    "background.js": BACKGROUND,
    "blank.html": "<!doctype html>",
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}
