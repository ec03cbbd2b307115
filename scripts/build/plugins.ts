import { chmodSync, copyFileSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CrxPlugin } from "@crxjs/vite-plugin";
import type { Plugin } from "vite";
import manifest from "../../manifest.json" with { type: "json" };
import { PAGES } from "./manifests";

export const COMMAND_FILE = "quota-watch.js";
export const GLUE_SOURCE = "src/command/glue";
const SQLITE_FILE = "node-sqlite3-wasm.wasm";

/** crxjs offers content scripts to every site, which would let any page detect the extension. */
export const hideResources: CrxPlugin = {
  name: "hide-resources",
  enforce: "post",
  renderCrxManifest: ({ web_accessible_resources, ...rest }) => rest,
};

/** Users bookmark the pages, so their addresses do not follow the source's folders. */
const addressOf = (page: string) => page.replace("src/extension/", "src/");

export const namePages: CrxPlugin = {
  name: "name-pages",
  enforce: "post",
  renderCrxManifest: (built) => ({
    ...built,
    options_ui: { ...manifest.options_ui, page: addressOf(PAGES.dashboard) },
    action: { ...built.action, default_popup: addressOf(PAGES.popup) },
  }),
};

export const putPageAtItsAddress: Plugin = {
  name: "put-page-at-its-address",
  enforce: "post",
  generateBundle(_, bundle) {
    for (const [name, file] of Object.entries(bundle)) {
      if (file.type !== "asset" || !name.endsWith(".html")) continue;
      delete bundle[name];
      this.emitFile({ type: "asset", fileName: addressOf(name), source: file.source });
    }
  },
};

/** crxjs builds each content script a second time as a module, which nothing loads. */
export const dropUnusedChunks: Plugin = {
  name: "drop-unused-chunks",
  enforce: "post",
  generateBundle(_, bundle) {
    for (const name of Object.keys(bundle)) if (/^assets\/.*\.iife\.ts\.js$/.test(name)) delete bundle[name];
  },
};

/** Vite writes a module's tag whatever the format. */
export const classicScript: Plugin = {
  name: "classic-script",
  transformIndexHtml: (html) => html.replace('type="module"', "defer").replaceAll(" crossorigin", ""),
};

export const finishCommand = (outDir: string): Plugin => ({
  name: "finish-command",
  writeBundle() {
    chmodSync(join(outDir, COMMAND_FILE), 0o755);
    copyFileSync(join("node_modules/node-sqlite3-wasm/dist", SQLITE_FILE), join(outDir, SQLITE_FILE));
    for (const language of ["python", "ruby"]) {
      cpSync(join(GLUE_SOURCE, language), join(outDir, "glue", language), { recursive: true });
    }
    // Says what the files are, wherever the folder is copied.
    writeFileSync(join(outDir, "package.json"), '{ "type": "module" }\n');
  },
});
