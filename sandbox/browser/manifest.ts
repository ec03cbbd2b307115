import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export interface Manifest {
  action: { default_popup: string };
  options_ui: { page: string };
  host_permissions: string[];
  browser_specific_settings?: { gecko: { id: string } };
}

/** A path within the build's output. */
export const builtPath = (...parts: string[]) =>
  resolve(process.env.QUOTA_WATCH_DIST ?? join(import.meta.dirname, "../../dist"), ...parts);

export function readManifest(extensionDir: string): Manifest {
  const path = join(extensionDir, "manifest.json");
  if (!existsSync(path)) throw new Error(`There is no extension in ${extensionDir}. Run "npm run build" first.`);
  return JSON.parse(readFileSync(path, "utf8"));
}
