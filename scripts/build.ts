import { build } from "vite";
import cliConfig from "../vite.cli.config";
import extensionConfig from "../vite.config";

for (const mode of ["chrome", "firefox"]) {
  await build({ ...extensionConfig({ mode, command: "build" }), mode, configFile: false });
}
await build({ ...cliConfig, configFile: false, logLevel: "warn" });
