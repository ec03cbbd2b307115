import { chmodSync, copyFileSync, cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vite";

const outDir = join(process.env.QUOTA_WATCH_DIST ?? "dist", "cli");
const FILE_NAME = "quota-watch.js";
const GLUE_SOURCE = "src/command/glue";
const SQLITE_FILE = "node-sqlite3-wasm.wasm";

export const commandConfig = defineConfig({
  publicDir: false,
  ssr: { noExternal: true },
  // SQLite looks for its WebAssembly there.
  define: { __dirname: "import.meta.dirname" },
  build: {
    ssr: "src/command/cli/main.ts",
    target: "node20",
    license: { fileName: "THIRD-PARTY.md" },
    outDir,
    emptyOutDir: true,
    rolldownOptions: {
      output: {
        entryFileNames: FILE_NAME,
        chunkFileNames: "[name].js",
        postBanner: ({ isEntry }) => (isEntry ? "#!/usr/bin/env node" : ""),
      },
    },
  },
  plugins: [
    {
      name: "finish-command",
      writeBundle() {
        chmodSync(join(outDir, FILE_NAME), 0o755);
        copyFileSync(join("node_modules/node-sqlite3-wasm/dist", SQLITE_FILE), join(outDir, SQLITE_FILE));
        for (const language of ["python", "ruby"]) {
          cpSync(join(GLUE_SOURCE, language), join(outDir, "glue", language), { recursive: true });
        }
        // Says what the files are, wherever the folder is copied.
        writeFileSync(join(outDir, "package.json"), '{ "type": "module" }\n');
      },
    },
  ],
});

/** Any Node that a job starts can `--require` this. One that lacks what the glue needs starts without it, and still has the run's proxy. */
export const nodeGlueConfig = defineConfig({
  publicDir: false,
  build: {
    ssr: join(GLUE_SOURCE, "node.ts"),
    target: "es2015",
    outDir,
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
});
