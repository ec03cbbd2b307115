import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Browser, Page } from "puppeteer-core";
import type { Sandbox } from "../sandbox";
import { launchChrome } from "./chrome";
import type { Driver } from "./driver";
import { Extension } from "./extension";
import { type BrowserName, findOrInstallBrowser, howToInstall } from "./find-browser";
import { launchFirefox } from "./firefox";
import { builtPath, readManifest } from "./manifest";
import { waitFor } from "./wait-for";

export interface LaunchOptions {
  headless?: boolean;
  dark?: boolean;
  /** Kept afterwards. Without one, a throw-away profile is made and removed. */
  profileDir?: string;
  /** Added to the browser's environment, such as `TZ`. */
  env?: Record<string, string>;
}

export interface ExtensionOptions extends LaunchOptions {
  /** The build for this browser, unless given. */
  extensionDir?: string;
  allowPrivate?: boolean;
  /** The extension stays installed, and the tabs come back at a restart. */
  permanent?: boolean;
  /** Set by `restart`. */
  lastTabs?: string[];
}

export interface PlainSession {
  name: BrowserName;
  browser: Browser;
  profileDir: string;
  openSite(url: string): Promise<Page>;
  close(): Promise<void>;
}

export interface Session extends PlainSession {
  extension: Extension;
  /** Needs `allowPrivate`. */
  openPrivateSite(url: string): Promise<Page>;
  openInContainer: Driver["openInContainer"];
  /** Installs the extension over itself, as an update does, leaving tabs open. */
  reinstall(): Promise<void>;
  /** Closes the browser, or kills it, and starts it again on the same profile. Use the session that this gives. */
  restart(how?: { kill?: boolean }): Promise<Session>;
}

/** Within the project, which a browser must see anyway. One installed as a snap has a temporary folder of its own. */
async function newProfileDir(): Promise<string> {
  const parent = join(import.meta.dirname, "../../out");
  await mkdir(parent, { recursive: true });
  return mkdtemp(join(parent, "profile-"));
}

async function start(name: BrowserName, sandbox: Sandbox, options: ExtensionOptions, ownsProfile: boolean) {
  const executablePath = findOrInstallBrowser(name);
  if (!executablePath) throw new Error(howToInstall(name));
  const { headless = true, dark = false, env = {}, extensionDir, permanent = false, lastTabs = [] } = options;
  const profileDir = options.profileDir ?? (await newProfileDir());
  const driverOptions = { executablePath, profileDir, proxy: sandbox.proxy, headless, dark, env, permanent, lastTabs };
  const driver = await (name === "chrome" ? launchChrome(driverOptions) : launchFirefox(driverOptions, extensionDir));
  const session: PlainSession = {
    name,
    browser: driver.browser,
    profileDir,
    async openSite(url) {
      const page = await driver.newPage();
      await page.goto(url);
      return page;
    },
    async close() {
      await driver.browser.close();
      if (ownsProfile) await rm(profileDir, { recursive: true, force: true, maxRetries: 10 });
    },
  };
  return { driver, session };
}

async function startWithExtension(
  name: BrowserName,
  sandbox: Sandbox,
  options: ExtensionOptions,
  ownsProfile: boolean,
): Promise<Session> {
  const { extensionDir = builtPath(name), allowPrivate = false } = options;
  const manifest = readManifest(extensionDir);
  const { driver, session } = await start(name, sandbox, { ...options, extensionDir }, ownsProfile);
  const { browser, profileDir } = session;
  let extension: Extension;
  try {
    extension = new Extension(driver, await driver.install(extensionDir, allowPrivate), manifest);
    await extension.ready();
  } catch (error) {
    await session.close();
    throw error;
  }
  return {
    ...session,
    extension,
    openInContainer: driver.openInContainer,
    async openPrivateSite(url) {
      const before = await browser.pages();
      const opener = await extension.blankPage();
      await opener.evaluate(async (url) => void (await chrome.windows.create({ url, incognito: true })), url);
      return waitFor("the private window", async () => {
        for (const page of await browser.pages()) {
          if (before.includes(page)) continue;
          const isLoaded = 'location.protocol.startsWith("http") && document.readyState === "complete"';
          if (await page.evaluate(isLoaded).catch(() => false)) return page;
        }
        return undefined;
      });
    },
    async reinstall() {
      await (await extension.blankPage()).close();
      await driver.install(extensionDir, allowPrivate);
      await extension.ready();
    },
    async restart({ kill = false } = {}) {
      const pages = options.permanent ? await browser.pages() : [];
      const lastTabs = pages.map((page) => page.url()).filter((url) => url.startsWith("http"));
      if (kill) browser.process()?.kill("SIGKILL");
      await browser.close();
      return startWithExtension(name, sandbox, { ...options, profileDir, lastTabs }, ownsProfile);
    },
  };
}

/** A browser with the built extension, which can reach only the sandbox and loopback. */
export const launch = (name: BrowserName, sandbox: Sandbox, options: ExtensionOptions = {}) =>
  startWithExtension(name, sandbox, options, !options.profileDir);

/** The same browser with no extension, as a baseline. */
export const launchPlain = async (name: BrowserName, sandbox: Sandbox, options: LaunchOptions = {}) =>
  (await start(name, sandbox, options, !options.profileDir)).session;

export async function screenshot(page: Page, path: string, { fullPage = true } = {}): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await page.bringToFront();
  await writeFile(path, await page.screenshot({ fullPage }));
}
