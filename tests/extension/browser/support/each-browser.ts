import type { Page } from "puppeteer-core";
import { afterAll, beforeAll, beforeEach, describe } from "vitest";
import {
  BROWSER_NAMES,
  type BrowserName,
  findOrInstallBrowser,
  howToInstall,
} from "../../../../sandbox/browser/find-browser";
import { type ExtensionOptions, launch, type Session } from "../../../../sandbox/browser/launch";
import { type Sandbox, startSandbox } from "../../../../sandbox/sandbox";

/** A suite for each browser. One that is missing is skipped, unless this is CI or there is no other. */
export function describeEachBrowser(title: string, define: (name: BrowserName) => void) {
  const only = BROWSER_NAMES.find((name) => name === process.env.BROWSER);
  const wanted = only ? [only] : BROWSER_NAMES;
  const found = wanted.filter((name) => findOrInstallBrowser(name));
  for (const name of wanted) {
    if (found.includes(name)) describe(`${title} in ${name}`, () => define(name));
    else if (process.env.CI || found.length === 0) throw new Error(howToInstall(name));
    else describe.skip(`${title} in ${name} (${howToInstall(name)})`, () => define(name));
  }
}

/** What a test works with. All but `name` is there only once the tests run. */
export class World {
  declare sandbox: Sandbox;
  declare session: Session;

  constructor(readonly name: BrowserName) {}

  get extension() {
    return this.session.extension;
  }

  openSite = (url = "https://shop.test/"): Promise<Page> => this.session.openSite(url);

  /** On the same profile. `session` and `extension` are new afterwards. */
  restart = async (how?: { kill?: boolean }) => {
    this.session = await this.session.restart(how);
  };
}

export function inEachBrowser(title: string, define: (world: World) => void, options: ExtensionOptions = {}) {
  describeEachBrowser(title, (name) => {
    const world = new World(name);

    beforeAll(async () => {
      world.sandbox = await startSandbox();
      world.session = await launch(name, world.sandbox, options);
    });

    beforeEach(async () => {
      const { sandbox, session, extension } = world;
      const kept = await extension.blankPage();
      for (const page of await session.browser.pages()) if (page !== kept) await page.close();
      sandbox.reset();
      await extension.send({ type: "erase" });
      await extension.forgetNotifications();
    });

    afterAll(async () => {
      await world.session?.close();
      await world.sandbox?.close();
    });

    define(world);
  });
}
