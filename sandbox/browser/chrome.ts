import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { commonLaunchOptions, type Driver, type DriverOptions } from "./driver";
import { waitFor } from "./wait-for";

const UNPACKED = 4;
const INSTALLED_BY_DEBUGGER = 1 << 15;

/**
 * Chrome forgets at a restart what a debugger installed, and "Load unpacked" needs a dialog. Without that mark, the profile
 * is as the dialog would have left it. Gives the extension's id, if the profile has one.
 */
function keepInstalled(profileDir: string): string | undefined {
  const path = join(profileDir, "Default", "Preferences");
  if (!existsSync(path)) return undefined;
  const preferences = JSON.parse(readFileSync(path, "utf8"));
  const installed = Object.entries<{ location: number; creation_flags: number }>(preferences.extensions.settings);
  const [id, settings] = installed.find(([, { location }]) => location === UNPACKED) ?? [];
  if (settings) settings.creation_flags &= ~INSTALLED_BY_DEBUGGER;
  preferences.extensions.ui = { ...preferences.extensions.ui, developer_mode: true };
  writeFileSync(path, JSON.stringify(preferences));
  return id;
}

export async function launchChrome(options: DriverOptions): Promise<Driver> {
  const keptId = options.permanent ? keepInstalled(options.profileDir) : undefined;
  const browser = await puppeteer.launch({
    ...commonLaunchOptions(options),
    pipe: true,
    enableExtensions: true,
    args: [
      `--proxy-server=${options.proxy.origin}`,
      // Unlike ignoring certificate errors altogether, this leaves the HTTP cache working.
      `--ignore-certificate-errors-spki-list=${options.proxy.publicKeyHash}`,
      "--disable-component-update",
      "--window-size=1280,900",
      ...(options.permanent ? ["--restore-last-session"] : []),
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  });
  let extensionId = keptId ?? "";

  async function newPage() {
    const page = await browser.newPage();
    if (options.dark) await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    return page;
  }

  return {
    browser,
    newPage,
    async install(path, enableInIncognito) {
      if (keptId) return `chrome-extension://${keptId}`;
      const session = await browser.target().createCDPSession();
      const parameters = { path, enableInIncognito };
      extensionId = (await session.send("Extensions.loadUnpacked", parameters)).id;
      return `chrome-extension://${extensionId}`;
    },
    async gotoExtensionPage(page, url) {
      await page.goto(url);
    },
    async stopBackground() {
      const session = await browser.target().createCDPSession();
      const workers = async () =>
        (await session.send("Target.getTargets")).targetInfos.filter(
          ({ type, url }) => type === "service_worker" && url.includes(extensionId),
        );
      for (const { targetId } of await workers()) {
        // Asked anew at each look: a worker that is still starting, or that a waiting message wakes again, keeps its id.
        await waitFor("the background to stop", async () => {
          const running = (await workers()).some((worker) => worker.targetId === targetId);
          // It may have gone between the look and the request.
          if (running) await session.send("Target.closeTarget", { targetId }).catch(() => {});
          return !running;
        });
      }
      await session.detach();
    },
    async setSiteAccess(granted) {
      // Access that the manifest requires can be changed only from here.
      const page = await browser.newPage();
      await page.goto("chrome://extensions");
      const change = { extensionId, hostAccess: granted ? "ON_ALL_SITES" : "ON_CLICK" };
      await page.evaluate(`chrome.developerPrivate.updateExtensionConfiguration(${JSON.stringify(change)})`);
      await page.close();
    },
  };
}
