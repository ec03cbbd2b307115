import { expect, test } from "vitest";
import { builtPath, readManifest } from "../../sandbox/browser/manifest";

/** A new permission can disable the extension until each user accepts it. It also belongs in docs/privacy.md. */
const permissions = [
  "webRequest",
  "storage",
  "unlimitedStorage",
  "notifications",
  "alarms",
  "scripting",
  "declarativeNetRequestWithHostAccess",
];

test("Firefox's manifest declares that a tracked key is sent to its provider", () => {
  const { gecko } = readManifest(builtPath("firefox")).browser_specific_settings;
  expect(gecko.data_collection_permissions).toEqual({ required: ["authenticationInfo"] });
});

test.each(["chrome", "firefox"])("%s's manifest asks for nothing new", (name) => {
  const manifest = readManifest(builtPath(name));
  const asking = Object.entries(manifest).filter(([key]) => /permissions|content_s|accessible|connectable/.test(key));
  expect(Object.fromEntries(asking)).toEqual({
    permissions,
    host_permissions: ["http://*/*", "https://*/*"],
    content_security_policy: {
      extension_pages:
        "default-src 'self'; connect-src https://core.usescout.sh https://api.webscrape.ai https://api.serpex.dev https://api.firecrawl.dev https://api.tavily.com https://serpapi.com https://app.scrapingbee.com http://127.0.0.1:*",
    },
  });
});
