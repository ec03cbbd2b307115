import { BROWSER_NAMES } from "../sandbox/browser/find-browser";
import { builtPath } from "../sandbox/browser/manifest";
import { zipFolder } from "../scripts/zip";
import { benchBackground } from "./background";
import { benchBackupLimit } from "./backup-limit";
import { benchCommandGrowth } from "./command-growth";
import { benchDashboard } from "./dashboard";
import { benchEngine } from "./engine";
import { benchGrowth } from "./growth";
import { benchMemory } from "./memory";
import { benchOwnPlumbing } from "./own-plumbing";
import { benchPace } from "./pace";
import { benchPageCost } from "./page-cost";
import { benchRelay } from "./relay";
import { benchRelayDelay } from "./relay-delay";
import type { Row } from "./rows";
import { benchRunDelay } from "./run-delay";
import { benchRunGuards } from "./run-guards";
import { benchTeam, benchTeamHistory } from "./team";

const MAX_ZIP_KB = 250;

async function zipSizes(): Promise<Row[]> {
  return BROWSER_NAMES.map((name) => {
    const kb = zipFolder(builtPath(name)).length / 1000;
    const measure = `Zipped extension (${name})`;
    return { measure, ours: `${kb.toFixed(1)} kB`, beside: "", target: `${MAX_ZIP_KB} kB`, met: kb <= MAX_ZIP_KB };
  });
}

const GROUPS: Record<string, () => Promise<Row[]>> = {
  "tap-chrome": () => benchPageCost("chrome"),
  "tap-firefox": () => benchPageCost("firefox"),
  "background-chrome": () => benchBackground("chrome"),
  "background-firefox": () => benchBackground("firefox"),
  "pages-chrome": () => benchDashboard("chrome"),
  "pages-firefox": () => benchDashboard("firefox"),
  engine: benchEngine,
  memory: benchMemory,
  growth: benchGrowth,
  "command-growth": benchCommandGrowth,
  "limit-chrome": () => benchBackupLimit("chrome"),
  "limit-firefox": () => benchBackupLimit("firefox"),
  "relay-delay": benchRelayDelay,
  "run-delay": benchRunDelay,
  "run-guards": benchRunGuards,
  relay: benchRelay,
  team: benchTeam,
  "team-history": benchTeamHistory,
  pace: benchPace,
  plumbing: benchOwnPlumbing,
  size: zipSizes,
};

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(GROUPS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${Object.keys(GROUPS).join(", ")}.`);
  process.exit(1);
}

for (const [name, run] of Object.entries(GROUPS)) {
  if (asked.length > 0 && !asked.includes(name)) continue;
  console.log(`\n${name}\n\n| Measure | Quota Watch | Beside | Target | Met |\n|---|---|---|---|---|`);
  for (const { measure, ours, beside, target, met } of await run()) {
    console.log(`| ${measure} | ${ours} | ${beside} | ${target} | ${met ? "yes" : "**no**"} |`);
  }
}
