import { basename, dirname, join } from "node:path";
import { type CrxPlugin, crx, type ManifestV3Export } from "@crxjs/vite-plugin";
import type { Plugin, UserConfig } from "vite";
import manifest from "./manifest.json" with { type: "json" };
import packageJson from "./package.json" with { type: "json" };
import { SHIPPED } from "./src/core/providers/shipped";
import { watchesOf } from "./src/core/providers/watches";

const connectSources = [
  ...SHIPPED.builtIn.map(({ origin }) => origin),
  ...SHIPPED.presets.map(({ base }) => new URL(base).origin),
  "http://127.0.0.1:*",
].join(" ");

const { options_ui, action, ...withoutPages } = manifest;
const { default_popup, ...button } = action;

const shared = {
  ...withoutPages,
  action: button,
  version: packageJson.version,
  description: packageJson.description,
  content_security_policy: { extension_pages: `default-src 'self'; connect-src ${connectSources}` },
};

const MANIFESTS = {
  chrome: {
    ...shared,
    minimum_chrome_version: "132",
    background: { service_worker: "src/extension/background/main.ts", type: "module" },
  },
  firefox: {
    ...shared,
    background: { scripts: ["src/extension/background/main.ts"], type: "module" },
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

/** crxjs offers content scripts to every site, which would let any page detect the extension. */
const hideResources: CrxPlugin = {
  name: "hide-resources",
  enforce: "post",
  renderCrxManifest: ({ web_accessible_resources, ...rest }) => rest,
};

/** Users bookmark the pages, so they keep the addresses that they had in the first release. */
const addressOf = (page: string) => page.replace("src/extension/", "src/");

const keepAddress: Plugin = {
  name: "keep-address",
  enforce: "post",
  generateBundle(_, bundle) {
    for (const [name, file] of Object.entries(bundle)) {
      if (file.type !== "asset" || !name.endsWith(".html")) continue;
      delete bundle[name];
      this.emitFile({ type: "asset", fileName: addressOf(name), source: file.source });
    }
  },
};

/** The pages have builds of their own, so crxjs is shown a manifest without them. */
const namePages: CrxPlugin = {
  name: "name-pages",
  enforce: "post",
  renderCrxManifest: (built) => ({
    ...built,
    options_ui: { ...options_ui, page: addressOf(options_ui.page) },
    action: { ...built.action, default_popup: addressOf(default_popup) },
  }),
};

/** crxjs builds each content script a second time as a module, which nothing loads. */
const dropUnusedChunks: Plugin = {
  name: "drop-unused-chunks",
  enforce: "post",
  generateBundle(_, bundle) {
    for (const name of Object.keys(bundle)) if (/^assets\/.*\.iife\.ts\.js$/.test(name)) delete bundle[name];
  },
};

/** Vite writes a module's tag whatever the format. */
const classicScript: Plugin = {
  name: "classic-script",
  transformIndexHtml: (html) => html.replace('type="module"', "defer").replaceAll(" crossorigin", ""),
};

const target = ["chrome132", "firefox140"];

/** With no hashes in the names, two builds of one source are the same bytes. */
const namesFor = (name: string) => ({ entryFileNames: `assets/${name}.js`, assetFileNames: `assets/${name}[extname]` });

/** A page is one classic script, which a browser starts much sooner than a module that imports others. */
const pageConfig = (outDir: string, page: string): UserConfig => ({
  plugins: [classicScript, keepAddress],
  publicDir: false,
  build: {
    outDir,
    target,
    emptyOutDir: false,
    modulePreload: false,
    cssCodeSplit: false,
    rolldownOptions: { input: page, output: { format: "iife", ...namesFor(basename(dirname(page))) } },
  },
});

/** The builds that make one browser's extension, in their order. */
export function extensionConfigs(browser: keyof typeof MANIFESTS): UserConfig[] {
  const outDir = join(process.env.QUOTA_WATCH_DIST ?? "dist", browser);
  const scripts = crx({ manifest: MANIFESTS[browser] as ManifestV3Export, browser });
  const backgroundAndTap: UserConfig = {
    plugins: [scripts, hideResources, namePages, dropUnusedChunks],
    define: { BUILT_IN_WATCHES: JSON.stringify(SHIPPED.builtIn.flatMap(watchesOf)) },
    build: {
      outDir,
      target,
      emptyOutDir: true,
      rolldownOptions: { output: { ...namesFor("[name]"), chunkFileNames: "assets/[name].js" } },
    },
  };
  return [backgroundAndTap, pageConfig(outDir, default_popup), pageConfig(outDir, options_ui.page)];
}
