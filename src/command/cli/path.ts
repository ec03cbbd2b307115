import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { UserError } from "../../core/utilities/errors";
import { type Given, Misuse } from "./arguments/options";

export function path({ words }: Given): void {
  const browser = words.join(" ");
  if (browser !== "chrome" && browser !== "firefox") throw new Misuse("path takes chrome or firefox.");
  const folder = fileURLToPath(new URL(`../${browser}`, import.meta.url));
  if (!existsSync(join(folder, "manifest.json"))) {
    throw new UserError(`${folder} holds no extension. Run npm run build.`);
  }
  console.log(folder);
}
