import puppeteer from "puppeteer-core";
import { commonLaunchOptions, type Driver, type DriverOptions } from "./driver";
import { waitFor } from "./wait-for";

export async function launchChrome(options: DriverOptions): Promise<Driver> {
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
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  });
  let extensionId = "";

  async function newPage() {
    const page = await browser.newPage();
    if (options.dark) await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    return page;
  }

  return {
    browser,
    newPage,
    async install(path, enableInIncognito) {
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
        await session.send("Target.closeTarget", { targetId });
        await waitFor("the background to stop", async () => (await workers()).every((w) => w.targetId !== targetId));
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
