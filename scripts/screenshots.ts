import { readFileSync } from "node:fs";
import type { Page } from "puppeteer-core";
import { launch, screenshot } from "../sandbox/browser/launch";
import { openPlayground } from "../sandbox/playground/playground";
import { startSandbox } from "../sandbox/sandbox";

const POPUP = { width: 380, deviceScaleFactor: 2 };
const DASHBOARD = { width: 1180, deviceScaleFactor: 1 };
const MARGIN_PX = 8;
/** The sizes that both stores ask for, and that Chrome's also asks for. */
const IN_STORE = { width: 1280, height: 800, deviceScaleFactor: 1 };
const TILE = { width: 440, height: 280, deviceScaleFactor: 1 };
// Where Inter is installed it stands in for a desktop's system font, which a server lacks.
const FONT = "Inter, system-ui";

async function save(page: Page, path: string, screen: typeof IN_STORE): Promise<void> {
  await page.setViewport(screen);
  await screenshot(page, path, { fullPage: false });
  console.log(path);
}

const saveForStore = (page: Page, name: string, screen = IN_STORE) => save(page, `store/pictures/${name}.png`, screen);

const centred = (background: string, contents: string) =>
  `<body style="margin: 0; height: 100vh; display: grid; place-content: center; justify-items: center; background: ${background}">${contents}`;

/** From the top of the page to the end of `lastPart`. */
async function shoot(page: Page, name: string, screen: typeof POPUP, lastPart: string): Promise<void> {
  await page.bringToFront();
  await page.setViewport({ ...screen, height: 2_000 });
  await page.evaluate((font) => document.body.style.setProperty("font-family", font), FONT);
  const part = await page.waitForSelector(lastPart);
  const bottom = await part?.evaluate((element) => {
    document.querySelector<HTMLElement>(":focus")?.blur();
    return element.getBoundingClientRect().bottom + scrollY;
  });
  await save(page, `docs/images/${name}.png`, { ...screen, height: Math.ceil(bottom ?? 0) + MARGIN_PX });
}

const sandbox = await startSandbox();
const session = await launch("chrome", sandbox);
try {
  const { extension } = session;
  const { stage } = await openPlayground(sandbox, session);
  const overview = await extension.openDashboard("#/overview?provider=webscrape");
  await shoot(overview, "dashboard", DASHBOARD, ".rankings");
  await saveForStore(overview, "2-overview");

  const [incident] = (await extension.accountOf(stage.accounts.webscrape)).incidents;
  const throttles = await extension.openDashboard(`#/throttles?incident=${encodeURIComponent(incident?.id ?? "")}`);
  await shoot(throttles, "throttles", DASHBOARD, ".incident:has(.senders)");
  await saveForStore(throttles, "3-throttle");

  const error = { code: "rate_limited", details: { reason: "rate_limit_per_min", limit_per_min: 60 } };
  sandbox.webscrape.script({ status: 429, headers: { "retry-after": "45" }, json: { error }, delayMs: 1_000 });
  await stage.fromPage(stage.accounts.webscrape.request());
  await shoot(await extension.openPopup(), "popup", POPUP, "main:has([role=timer]) + footer");

  const canvas = await session.browser.newPage();
  const popup = readFileSync("docs/images/popup.png", "base64");
  const framed = "height: 720px; border-radius: 12px; box-shadow: 0 8px 32px #0003";
  await canvas.setContent(centred("#dfe6f3", `<img style="${framed}" src="data:image/png;base64,${popup}">`));
  await saveForStore(canvas, "1-popup");
  const icon = `<div style="width: 132px">${readFileSync("src/extension/ui/shared/icon.svg", "utf8")}</div>`;
  await canvas.setContent(centred("#dfe6f3", `${icon}<b style="font: 600 36px/1.6 ${FONT}">Quota Watch</b>`));
  await saveForStore(canvas, "tile", TILE);
} finally {
  await session.close();
  await sandbox.close();
}
