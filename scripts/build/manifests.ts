import manifest from "../../manifest.json" with { type: "json" };
import packageJson from "../../package.json" with { type: "json" };
import { SHIPPED } from "../../src/core/providers/shipped";

const BACKGROUND = "src/extension/background/main.ts";

const connectSources = [
  ...SHIPPED.builtIn.map(({ origin }) => origin),
  ...SHIPPED.presets.map(({ base }) => new URL(base).origin),
  "http://127.0.0.1:*",
].join(" ");

const { options_ui, action, ...withoutPages } = manifest;
const { default_popup, ...button } = action;

export const PAGES = { popup: default_popup, dashboard: options_ui.page };

const shared = {
  ...withoutPages,
  action: button,
  version: packageJson.version,
  description: packageJson.description,
  content_security_policy: { extension_pages: `default-src 'self'; connect-src ${connectSources}` },
};

/** Without the pages, which have builds of their own. */
export const MANIFESTS = {
  chrome: {
    ...shared,
    minimum_chrome_version: "132",
    background: { service_worker: BACKGROUND, type: "module" },
  },
  firefox: {
    ...shared,
    background: { scripts: [BACKGROUND], type: "module" },
    // Otherwise the button starts inside the extensions menu, which hides the badge.
    action: { ...button, default_area: "navbar" },
    browser_specific_settings: {
      gecko: {
        id: "{3f6c1a0e-8d52-4b7a-9c34-71e5b0d2a968}",
        strict_min_version: "140.0",
        // A tracked key goes to its own provider, which Mozilla counts as collection.
        data_collection_permissions: { required: ["authenticationInfo"] },
      },
    },
  },
};
