import { existsSync } from "node:fs";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { zipFolder } from "../../scripts/zip";
import { commonLaunchOptions, type Driver, type DriverOptions } from "./driver";
import { readManifest } from "./manifest";
import { waitFor } from "./wait-for";

/** Firefox would otherwise give the extension's pages a random address in each profile. */
const EXTENSION_UUID = "7b1f3c52-9a4e-4d68-8c07-5e2a6d90f1b3";

/** Puppeteer's WebDriver BiDi connection, for the commands that it has no method for. */
interface Bidi {
  send<Result>(method: string, parameters: object): Promise<{ result: Result }>;
}

export async function launchFirefox(options: DriverOptions, extensionDir: string | undefined): Promise<Driver> {
  const manifest = extensionDir ? readManifest(extensionDir) : undefined;
  const addonId = manifest?.browser_specific_settings?.gecko.id ?? "";
  const browser = await puppeteer.launch({
    ...commonLaunchOptions(options),
    browser: "firefox",
    acceptInsecureCerts: true,
    // The first is needed to open the extension's own pages.
    args: ["--remote-allow-system-access", ...options.lastTabs],
    extraPrefsFirefox: {
      "network.proxy.type": 1,
      "network.proxy.http": "127.0.0.1",
      "network.proxy.http_port": options.proxy.port,
      "network.proxy.ssl": "127.0.0.1",
      "network.proxy.ssl_port": options.proxy.port,
      "network.proxy.failover_direct": false,
      "network.proxy.allow_bypass": false,
      "network.trr.mode": 5,
      "extensions.webextensions.uuids": JSON.stringify({ [addonId]: EXTENSION_UUID }),
      // A temporary add-on is removed at exit; these let its data outlast a restart.
      "extensions.webextensions.keepStorageOnUninstall": true,
      "extensions.webextensions.keepUuidOnUninstall": true,
      "privacy.userContext.enabled": true,
      // Headless, the desktop has nowhere to show a notification, and it would close at once.
      "alerts.useSystemBackend": !options.headless,
      "layout.css.prefers-color-scheme.content-override": options.dark ? 0 : 1,
      // Only ESR, Developer Edition and Nightly heed this, and so keep an add-on that is not signed.
      "xpinstall.signatures.required": false,
    },
  });
  const bidi: Bidi = Reflect.get(browser, "connection");

  /** Runs statements in the browser's own window, with the add-on as `extension`. */
  async function withExtension(statements: string): Promise<void> {
    const tree = await bidi.send<{ contexts: { context: string }[] }>("browsingContext.getTree", {
      "moz:scope": "chrome",
    });
    const { result } = await bidi.send<{ exceptionDetails?: { text: string } }>("script.evaluate", {
      expression: `(async ({ extension }) => { ${statements} })(WebExtensionPolicy.getByID(${JSON.stringify(addonId)}))`,
      target: { context: tree.result.contexts[0]?.context },
      awaitPromise: true,
    });
    if (result.exceptionDetails) throw new Error(result.exceptionDetails.text);
  }

  return {
    browser,
    newPage: () => browser.newPage(),
    async install(path, allowPrivate) {
      const { permanent, profileDir } = options;
      const extensionData = permanent
        ? { type: "base64", value: (await zipFolder(path)).toString("base64") }
        : { type: "path", path };
      const parameters = { extensionData, "moz:allowPrivateBrowsing": allowPrivate, "moz:permanent": permanent };
      const isInstalled = existsSync(join(profileDir, "extensions", `${addonId}.xpi`));
      if (!isInstalled) await bidi.send("webExtension.install", parameters);
      return `moz-extension://${EXTENSION_UUID}`;
    },
    async gotoExtensionPage(page, url) {
      // `page.goto` never returns for these pages.
      await bidi.send("browsingContext.navigate", { context: Reflect.get(page.mainFrame(), "_id"), url, wait: "none" });
      const isLoaded = 'location.protocol === "moz-extension:" && document.readyState === "complete"';
      await waitFor(url, () => page.evaluate(isLoaded).catch(() => false));
    },
    openInContainer: (url, userContextId) =>
      withExtension(`openTrustedLinkIn(${JSON.stringify(url)}, "tab", ${JSON.stringify({ userContextId })})`),
    stopBackground: () =>
      // Firefox calls the stop off if an event comes meanwhile, and says nothing of it.
      withExtension(`
        for (let tries = 0; extension.backgroundState !== "stopped"; tries++) {
          if (tries === 200) throw new Error("The background did not stop.");
          if (tries > 0) await new Promise((resolve) => setTimeout(resolve, 20));
          await extension.terminateBackground({ ignoreDevToolsAttached: true, disableResetIdleForTest: true });
        }`),
    setSiteAccess: (granted) =>
      withExtension(`
        const { ExtensionPermissions } = ChromeUtils.importESModule("resource://gre/modules/ExtensionPermissions.sys.mjs");
        const access = { permissions: [], origins: ${JSON.stringify(manifest?.host_permissions)} };
        await ExtensionPermissions.${granted ? "add" : "remove"}(extension.id, access, extension);`),
  };
}
