import { join } from "node:path";
import { type CrxPlugin, crx, type ManifestV3Export } from "@crxjs/vite-plugin";
import { defineConfig, type Plugin } from "vite";
import manifest from "./manifest.json" with { type: "json" };
import packageJson from "./package.json" with { type: "json" };
import { SHIPPED } from "./src/providers/shipped";
import { watchesOf } from "./src/providers/watches";

const connectSources = [
  ...SHIPPED.builtIn.map(({ origin }) => origin),
  ...SHIPPED.presets.map(({ base }) => new URL(base).origin),
  "http://127.0.0.1:*",
].join(" ");

const shared = {
  ...manifest,
  version: packageJson.version,
  description: packageJson.description,
  content_security_policy: { extension_pages: `default-src 'self'; connect-src ${connectSources}` },
};

const MANIFESTS = {
  chrome: {
    ...shared,
    minimum_chrome_version: "132",
    background: { service_worker: "src/background/main.ts", type: "module" },
  },
  firefox: {
    ...shared,
    background: { scripts: ["src/background/main.ts"], type: "module" },
    // Otherwise the button starts inside the extensions menu, which hides the badge.
    action: { ...manifest.action, default_area: "navbar" },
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

/** crxjs offers content scripts to every site, which would let any page detect the extension. */
const hideResources: CrxPlugin = {
  name: "hide-resources",
  enforce: "post",
  renderCrxManifest: ({ web_accessible_resources, ...rest }) => rest,
};

/** crxjs builds each content script a second time as a module, which nothing loads. */
const dropUnusedChunks: Plugin = {
  name: "drop-unused-chunks",
  enforce: "post",
  generateBundle(_, bundle) {
    for (const name of Object.keys(bundle)) if (/^assets\/.*\.iife\.ts\.js$/.test(name)) delete bundle[name];
  },
};

const COMMON =
  /src[/\\]basics|(derive[/\\]plans|records[/\\](key-kinds|settings)|protocol[/\\]report|page[/\\]protocol|providers[/\\](fields|requests))\.ts/;

export default defineConfig(({ mode }) => {
  const browser = mode === "firefox" ? "firefox" : "chrome";
  return {
    plugins: [crx({ manifest: MANIFESTS[browser] as ManifestV3Export, browser }), hideResources, dropUnusedChunks],
    logLevel: "warn",
    define: { BUILT_IN_WATCHES: JSON.stringify(SHIPPED.builtIn.flatMap(watchesOf)) },
    build: {
      outDir: join(process.env.QUOTA_WATCH_DIST ?? "dist", browser),
      emptyOutDir: true,
      target: ["chrome132", "firefox140"],
      modulePreload: { polyfill: false },
      assetsInlineLimit: 0,
      // With no hashes in the names, two builds of one source are the same bytes.
      rolldownOptions: {
        output: {
          entryFileNames: "assets/[name].js",
          chunkFileNames: "assets/[name].js",
          assetFileNames: "assets/[name][extname]",
          // The small helpers that every page needs come as one file.
          codeSplitting: { groups: [{ name: "common", test: COMMON }] },
        },
      },
    },
  };
});
