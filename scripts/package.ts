import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import packageJson from "../package.json" with { type: "json" };
import { builtPath } from "../sandbox/browser/manifest";
import { filesIn, zipFiles, zipFolder } from "./zip";

/** All that `npm ci` and `npm start` need, for Mozilla's reviewers. */
const SOURCE_FILES = [
  ...["package.json", "package-lock.json", ".npmrc", "manifest.json", "tsconfig.json", "LICENSE"],
  ...["vite.config.ts", "README.md", "store/reviewer-notes.txt"],
  ...["src", "public", "scripts", "sandbox"].flatMap((folder) => filesIn(folder).map((path) => join(folder, path))),
];

const zips = {
  chrome: zipFolder(builtPath("chrome")),
  firefox: zipFolder(builtPath("firefox")),
  source: zipFiles(".", SOURCE_FILES),
};

mkdirSync(builtPath("release"), { recursive: true });
for (const [kind, bytes] of Object.entries(zips)) {
  const path = builtPath("release", `${packageJson.name}-${packageJson.version}-${kind}.zip`);
  writeFileSync(path, bytes);
  console.log(`${path}  ${(bytes.length / 1000).toFixed(1)} kB`);
}

const store = builtPath("release", "store");
cpSync("store", store, { recursive: true });
cpSync("docs/privacy.md", join(store, "privacy.md"));
console.log(`${store}  the listing, its pictures, the privacy policy and the notes for reviewers`);
