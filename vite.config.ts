import { join } from "node:path";
import { crx, type ManifestV3Export } from "@crxjs/vite-plugin";
import { type BuildEnvironment, build, defineConfig, type UserConfig } from "vite";
import { MANIFESTS, PAGES } from "./scripts/build/manifests";
import {
  COMMAND_FILE,
  classicScript,
  dropUnusedChunks,
  finishCommand,
  GLUE_SOURCE,
  hideResources,
  namePages,
  putPageAtItsAddress,
} from "./scripts/build/plugins";
import { SHIPPED } from "./src/core/providers/shipped";
import { watchesOf } from "./src/core/providers/watches";

// Node 20 cannot load TypeScript itself, so the build names the loader that bundles this file, and needs no advice on the other.
process.env.VITE_CONFIG_NATIVE_IGNORE_WARNING = "true";

type Browser = keyof typeof MANIFESTS;

const BROWSER_TARGETS = ["chrome132", "firefox140"];

const outDirOf = (name: Browser | "cli") => join(process.env.QUOTA_WATCH_DIST ?? "dist", name);

/** With no hashes in the names, two builds of one source are the same bytes. */
const namesFor = (name: string) => ({ entryFileNames: `assets/${name}.js`, assetFileNames: `assets/${name}[extname]` });

const backgroundAndTap = (browser: Browser): UserConfig => ({
  plugins: [
    crx({ manifest: MANIFESTS[browser] as ManifestV3Export, browser }),
    hideResources,
    namePages,
    dropUnusedChunks,
  ],
  define: { BUILT_IN_WATCHES: JSON.stringify(SHIPPED.builtIn.flatMap(watchesOf)) },
  build: {
    outDir: outDirOf(browser),
    target: BROWSER_TARGETS,
    emptyOutDir: true,
    rolldownOptions: { output: { ...namesFor("[name]"), chunkFileNames: "assets/[name].js" } },
  },
});

/** A page is one classic script, which a browser starts much sooner than a module that imports others. */
const page = (browser: Browser, name: keyof typeof PAGES): UserConfig => ({
  plugins: [classicScript, putPageAtItsAddress],
  publicDir: false,
  build: {
    outDir: outDirOf(browser),
    target: BROWSER_TARGETS,
    emptyOutDir: false,
    modulePreload: false,
    cssCodeSplit: false,
    rolldownOptions: { input: PAGES[name], output: { format: "iife", ...namesFor(name) } },
  },
});

const extension = (browser: Browser) => [backgroundAndTap(browser), page(browser, "popup"), page(browser, "dashboard")];

const command: UserConfig = {
  plugins: [finishCommand(outDirOf("cli"))],
  publicDir: false,
  ssr: { noExternal: true },
  // SQLite looks for its WebAssembly there.
  define: { __dirname: "import.meta.dirname" },
  build: {
    ssr: "src/command/cli/main.ts",
    target: "node20",
    license: { fileName: "THIRD-PARTY.md" },
    outDir: outDirOf("cli"),
    emptyOutDir: true,
    rolldownOptions: {
      output: {
        entryFileNames: COMMAND_FILE,
        chunkFileNames: "[name].js",
        postBanner: ({ isEntry }) => (isEntry ? "#!/usr/bin/env node" : ""),
      },
    },
  },
};

/** Any Node that a job starts can `--require` this. One that lacks what the glue needs starts without it, and still has the run's proxy. */
const nodeGlue: UserConfig = {
  publicDir: false,
  build: {
    ssr: join(GLUE_SOURCE, "node.ts"),
    target: "es2015",
    outDir: outDirOf("cli"),
    emptyOutDir: false,
    rolldownOptions: {
      output: {
        format: "cjs",
        entryFileNames: "glue/node.cjs",
        paths: (id) => id.replace(/^node:/, ""),
        postBanner: "try {",
        postFooter: "} catch (_error) {}",
      },
    },
  },
};

/** `vite build` makes both extensions and the command. Each folder's first build empties it. */
export default defineConfig({
  ...command,
  logLevel: "warn",
  builder: {
    async buildApp(builder) {
      await builder.build(builder.environments.ssr as BuildEnvironment);
      for (const config of [nodeGlue, ...extension("chrome"), ...extension("firefox")]) {
        await build({ ...config, configFile: false, logLevel: "warn" });
      }
    },
  },
});
