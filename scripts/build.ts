import { build } from "vite";
import { commandConfig, nodeGlueConfig } from "../vite.cli.config";
import extensionConfig from "../vite.config";

for (const mode of ["chrome", "firefox"]) {
  await build({ ...extensionConfig({ mode, command: "build" }), mode, configFile: false });
}
for (const config of [commandConfig, nodeGlueConfig]) await build({ ...config, configFile: false, logLevel: "warn" });
