import type { Page } from "puppeteer-core";
import { launch, screenshot } from "../sandbox/browser/launch";
import { openPlayground } from "../sandbox/playground/playground";
import { startSandbox } from "../sandbox/sandbox";

const POPUP = { width: 380, deviceScaleFactor: 2 };
const DASHBOARD = { width: 1180, deviceScaleFactor: 1 };
const MARGIN_PX = 8;

/** From the top of the page to the end of `lastPart`. */
async function shoot(page: Page, name: string, screen: typeof POPUP, lastPart: string): Promise<void> {
  await page.bringToFront();
  await page.setViewport({ ...screen, height: 2_000 });
  // Where Inter is installed it stands in for a desktop's system font, which a server lacks.
  await page.evaluate(() => document.body.style.setProperty("font-family", "Inter, system-ui"));
  const part = await page.waitForSelector(lastPart);
  const bottom = await part?.evaluate((element) => {
    document.querySelector<HTMLElement>(":focus")?.blur();
    return element.getBoundingClientRect().bottom + scrollY;
  });
  await page.setViewport({ ...screen, height: Math.ceil(bottom ?? 0) + MARGIN_PX });
  await screenshot(page, `docs/images/${name}.png`, { fullPage: false });
  console.log(`docs/images/${name}.png`);
}

const sandbox = await startSandbox();
const session = await launch("chrome", sandbox);
try {
  const { extension } = session;
  const { stage } = await openPlayground(sandbox, session);
  await shoot(await extension.openDashboard("#/overview?provider=webscrape"), "dashboard", DASHBOARD, ".rankings");

  const [incident] = (await extension.accountOf(stage.accounts.webscrape)).incidents;
  const throttles = await extension.openDashboard(`#/throttles?incident=${encodeURIComponent(incident?.id ?? "")}`);
  await shoot(throttles, "throttles", DASHBOARD, ".incident:has(.senders)");

  const error = { code: "rate_limited", details: { reason: "rate_limit_per_min", limit_per_min: 60 } };
  sandbox.webscrape.script({ status: 429, headers: { "retry-after": "45" }, json: { error }, delayMs: 1_000 });
  await stage.fromPage(stage.accounts.webscrape.request());
  await shoot(await extension.openPopup(), "popup", POPUP, "main:has([role=timer]) + footer");
} finally {
  await session.close();
  await sandbox.close();
}
