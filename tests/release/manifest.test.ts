import { expect, test } from "vitest";
import { builtPath, readManifest } from "../../sandbox/browser/manifest";

const SHARED = ["webRequest", "storage", "unlimitedStorage", "notifications", "alarms"];

/** A new permission can disable the extension until each user accepts it. It also belongs in docs/privacy.md. */
const PERMISSIONS = {
  chrome: [...SHARED, "scripting"],
  firefox: [...SHARED, "webRequestBlocking", "webRequestFilterResponse"],
};

test.each(Object.entries(PERMISSIONS))("%s's manifest asks for nothing new", (name, permissions) => {
  const manifest = readManifest(builtPath(name));
  const asking = Object.entries(manifest).filter(([key]) => /permissions|content_s|accessible|connectable/.test(key));
  expect(Object.fromEntries(asking)).toEqual({
    permissions,
    host_permissions: ["http://*/*", "https://*/*"],
    content_security_policy: {
      extension_pages:
        "default-src 'self'; connect-src https://core.usescout.sh https://api.webscrape.ai https://api.serpex.dev http://127.0.0.1:*",
    },
  });
});
