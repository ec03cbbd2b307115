import type { Browser, Page } from "puppeteer-core";
import type { SandboxProxy } from "../servers/proxy";

export interface DriverOptions {
  executablePath: string;
  profileDir: string;
  proxy: SandboxProxy;
  headless: boolean;
  dark: boolean;
  /** As in a user's own browser: the extension stays installed, and the tabs come back at a restart. */
  permanent: boolean;
  /** Firefox's driver closes every tab before it quits, so there they are opened again from the command line. */
  lastTabs: string[];
  /** Added to the browser's environment, such as `TZ`. */
  env: Record<string, string>;
}

/** What differs between the two browsers. */
export interface Driver {
  browser: Browser;
  /** Gives the origin of the extension's pages. */
  install(folder: string, allowPrivate: boolean): Promise<string>;
  newPage(): Promise<Page>;
  gotoExtensionPage(page: Page, url: string): Promise<void>;
  stopBackground(): Promise<void>;
  setSiteAccess(granted: boolean): Promise<void>;
  /** Firefox only. */
  openInContainer?(url: string, container: number): Promise<void>;
}

/** Signals are left to the caller, which has a profile to remove. */
export const commonLaunchOptions = ({ executablePath, profileDir, headless, env }: DriverOptions) => ({
  executablePath,
  userDataDir: profileDir,
  headless,
  env: { ...process.env, ...env },
  defaultViewport: null,
  // Watching the network would slow every request, and nothing here needs it.
  networkEnabled: false,
  timeout: 120_000,
  handleSIGINT: false,
});
