import type { Page } from "puppeteer-core";
import { launch, screenshot } from "../sandbox/browser/launch";
import { sampleBackup } from "../sandbox/sample-history";
import { startSandbox } from "../sandbox/sandbox";

async function shoot(page: Page, name: string, width: number, lastPart: string): Promise<void> {
  await page.bringToFront();
  await page.setViewport({ width, height: 600, deviceScaleFactor: 2 });
  const part = await page.waitForSelector(lastPart);
  const bottom = (await part?.evaluate((element) => element.getBoundingClientRect().bottom)) ?? 0;
  await page.setViewport({ width, height: Math.ceil(bottom) + 8, deviceScaleFactor: 2 });
  await screenshot(page, `docs/images/${name}.png`, { fullPage: false });
  console.log(`docs/images/${name}.png`);
}

const sandbox = await startSandbox();
const session = await launch("chrome", sandbox);
try {
  const { extension } = session;
  await extension.send({ type: "restore", text: await sampleBackup(Date.now()) });
  await shoot(await extension.openDashboard(), "dashboard", 1180, ".panel:has(.pair)");

  const popup = await extension.openPopup();
  await shoot(popup, "popup", 380, ".recent");
  await popup.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await shoot(popup, "popup-dark", 380, ".recent");
} finally {
  await session.close();
  await sandbox.close();
}
