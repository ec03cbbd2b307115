import { chmodSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vite";

const outDir = join(process.env.QUOTA_WATCH_DIST ?? "dist", "cli");
const FILE_NAME = "quota-watch.js";

export default defineConfig({
  publicDir: false,
  ssr: { noExternal: true },
  build: {
    ssr: "src/relay/cli.ts",
    target: "node20",
    license: { fileName: "THIRD-PARTY.md" },
    outDir,
    emptyOutDir: true,
    rolldownOptions: { output: { entryFileNames: FILE_NAME, postBanner: "#!/usr/bin/env node" } },
  },
  plugins: [{ name: "make-executable", writeBundle: () => chmodSync(join(outDir, FILE_NAME), 0o755) }],
});
