import { resolve } from "node:path";
import type { AccountReport } from "../../src/core/figures/figures";
import { screenshot } from "../browser/launch";
import { waitFor } from "../browser/wait-for";
import { PROVIDERS } from "../simulators/apis";
import { PROVIDER_NAMES, type Stage } from "./stage";
import { burst, oneCall, spendElsewhere } from "./traffic-actions";

function describe({ providerName, label, calls, unpricedCalls, spent, remaining, status }: AccountReport): string {
  const left = remaining
    ? `${remaining.atMost ? "at most " : ""}${remaining.credits} (${remaining.source})`
    : "unknown";
  return [
    `${providerName} ${label}`,
    `  Left    ${left}`,
    `  Spent   ${spent.reported} reported, ${spent.estimated} estimated, ${spent.elsewhere} elsewhere`,
    `  Calls   ${calls}, ${unpricedCalls} unpriced`,
    `  Status  ${status.headline || "All is well"}`,
  ].join("\n");
}

/** Plays some traffic with nobody watching, and prints what the extension made of it. */
export async function playSample(stage: Stage, browserName: string): Promise<void> {
  const { extension, accounts } = stage;
  const before = await extension.accountOf(accounts.serpex);
  for (const provider of PROVIDERS) console.log(`${PROVIDER_NAMES[provider]}: ${await oneCall(stage, provider)}`);
  console.log(`${PROVIDER_NAMES.webscrape}: ${await spendElsewhere(stage, "webscrape")}`);
  console.log(`${PROVIDER_NAMES.serpex}: ${await burst(stage, "serpex")}`);
  await waitFor("the burst to be reported", async () => {
    const { pressure, incidents } = await extension.accountOf(accounts.serpex);
    return pressure.inFlight.used === 0 && incidents[0]?.id !== before.incidents[0]?.id;
  });

  const popup = await extension.openPopup();
  await waitFor("the popup", () => popup.evaluate(() => document.body.textContent.includes("Serpex")));
  const path = resolve("out", `popup-${browserName}.png`);
  await screenshot(popup, path);
  const report = await extension.report();
  console.log(`\n${report.accounts.map(describe).join("\n\n")}\n\nThe popup's picture is in ${path}`);
}
