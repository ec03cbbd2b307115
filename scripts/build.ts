import { build } from "vite";
import { commandConfig, nodeGlueConfig } from "../vite.cli.config";
import { extensionConfigs } from "../vite.extension.config";

const configs = [...extensionConfigs("chrome"), ...extensionConfigs("firefox"), commandConfig, nodeGlueConfig];
for (const config of configs) await build({ ...config, configFile: false, logLevel: "warn" });
