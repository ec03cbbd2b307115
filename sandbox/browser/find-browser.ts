import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import which from "which";

export const BROWSER_NAMES = ["chrome", "firefox"] as const;
export type BrowserName = (typeof BROWSER_NAMES)[number];

const BROWSERS = {
  chrome: {
    label: "Chrome or Chromium",
    variable: "CHROME_PATH",
    debianPackage: "chromium",
    commands: ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser"],
    macOs: ["Google Chrome.app/Contents/MacOS/Google Chrome", "Chromium.app/Contents/MacOS/Chromium"],
    windows: ["Google/Chrome/Application/chrome.exe", "Chromium/Application/chrome.exe"],
  },
  firefox: {
    label: "Firefox 140 or later",
    variable: "FIREFOX_PATH",
    debianPackage: "firefox-esr",
    commands: ["firefox", "firefox-esr"],
    macOs: ["Firefox.app/Contents/MacOS/firefox", "Firefox Developer Edition.app/Contents/MacOS/firefox"],
    windows: ["Mozilla Firefox/firefox.exe", "Firefox Developer Edition/firefox.exe"],
  },
};

const within = (folders: (string | undefined)[], paths: string[]) =>
  folders.flatMap((folder) => (folder ? paths.map((path) => join(folder, path)) : []));

export function findBrowser(name: BrowserName, env = process.env): string | undefined {
  const { variable, commands, macOs, windows } = BROWSERS[name];
  const chosen = env[variable];
  if (chosen && !existsSync(chosen)) throw new Error(`${variable} is ${chosen}, but there is no such file.`);
  if (chosen) return chosen;
  return [
    ...commands.flatMap((command) => which.sync(command, { nothrow: true, path: env.PATH }) ?? []),
    ...within(["/Applications", join(homedir(), "Applications")], macOs),
    ...within([env.PROGRAMFILES, env["PROGRAMFILES(X86)"], env.LOCALAPPDATA], windows),
  ].find((path) => existsSync(path));
}

/** As root on Debian, a missing browser is installed. */
export function findOrInstallBrowser(name: BrowserName): string | undefined {
  const found = findBrowser(name);
  if (found || process.getuid?.() !== 0 || !existsSync("/etc/debian_version")) return found;
  const { label, debianPackage } = BROWSERS[name];
  console.error(`${label} is missing. Installing ${debianPackage} with apt.`);
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  for (const args of [["update"], ["install", "--yes", "--no-install-recommends", debianPackage]]) {
    execFileSync("apt-get", ["-qq", ...args], { env, stdio: ["ignore", "ignore", "inherit"] });
  }
  return findBrowser(name);
}

export const howToInstall = (name: BrowserName) =>
  `${BROWSERS[name].label} was not found. Install it, or set ${BROWSERS[name].variable} to its program file.`;
