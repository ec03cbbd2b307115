import { readFileSync } from "node:fs";
import { afterEach, expect, test } from "vitest";
import { fetching, withMadeUpHosts } from "../../command/support/made-up-hosts";
import { cleanUp, cleanUps, runCommand, startRelay, temporaryFolder } from "../../command/support/relay-process";
import { call, inEachBrowser, screenshot, waitFor } from "./support";
import { axeFindings, press, sees, textOf } from "./ui-support";

/** `DARK=1` takes the screenshots in the dark scheme. */
const dark = Boolean(process.env.DARK);

inEachBrowser(
  "the first minute",
  (world) => {
    afterEach(cleanUp);
    const picture = (page, name) =>
      screenshot(page, `out/screenshots/start-${name}-${dark ? "dark" : "light"}-${world.name}.png`);

    async function answer(words) {
      const popup = await world.extension.openPopup();
      await sees(popup, /Where do your API calls come from\?/);
      await press(popup, words);
      return popup;
    }

    /** Firefox's driver waits in vain for a navigation that ends on a page of the extension. */
    async function openLink(link, words = /Connect to/) {
      const page = await world.openSite();
      await page.evaluate((link) => void setTimeout(() => location.assign(link)), link);
      return waitFor("the question", async () => {
        for (const each of await world.session.browser.pages())
          if (words.test(await textOf(each).catch(() => ""))) return each;
        return undefined;
      });
    }

    test("pages need nothing", async () => {
      await picture(await world.extension.openDashboard("#/welcome"), "welcome");
      const popup = await answer("From pages");
      await sees(popup, /nothing to set up/);
      await picture(popup, "pages");
      const account = world.sandbox.webscrape.createAccount({ balance: 500, latencyMs: 1_000 });
      await call(await world.openSite(), account.request());
      await popup.bringToFront();
      await sees(popup, `${account.books.balance} credits left`);
      expect(await textOf(popup)).not.toMatch(/Where do/);
    });

    test("a script's run, its link and one press end on its card", async () => {
      const popup = await answer("From scripts");
      await sees(popup, /npm link.*quota-watch run -- .*quota-watch link/);
      await picture(popup, "scripts");
      const data = temporaryFolder();
      const account = world.sandbox.webscrape.createAccount({ balance: 500 });
      const upstreams = Object.entries(world.sandbox.origins).flatMap((each) => ["--upstream", each.join("=")]);
      const command = withMadeUpHosts();
      const ask = (name, ...args) => runCommand([name, "--data", data, ...args], {}, command).ended;
      cleanUps.push(() => ask("stop"));
      await ask("run", "--port", "0", ...upstreams, "--", ...fetching(account.request(), account.request()));
      const link = (await ask("link")).stdout.trim();

      const page = await openLink(link);
      await sees(page, `Connect to the quota-watch command at ${new URL(link).origin}?`);
      await picture(page, "pairing");
      expect((await world.extension.report()).relay).toBeNull();
      await press(page, "Connect");
      await sees(page, /Connected to the quota-watch command.*498 credits left/);
      expect(account.books.balance).toBe(498);
      expect(await page.evaluate(() => location.href)).not.toContain(new URL(link).hash.slice(1));
      await picture(page, "paired");

      await page.close();
      await sees(await openLink(link, /Connected to/), /498 credits left/);
    });

    test("no page pairs by itself, and another page on loopback is left alone", async () => {
      const relay = await startRelay(world.sandbox.origins);
      const own = await world.openSite(`${await world.sandbox.localSite()}/#${relay.code}`);
      const page = await openLink(relay.link);
      await press(page, "Not now");
      await sees(page, /Where do your API calls come from/);
      expect((await world.extension.report()).relay).toBeNull();
      expect(await own.evaluate(() => document.title)).toBe("Test site");
    });

    test("a key's prefix finds its preset, which is switched on once the key has proved good", async () => {
      const popup = await answer("Balance only");
      await popup.type("[name=key]", "fc-0123456789abcdef");
      await press(popup, "Get my Firecrawl balance");
      await sees(popup, /The key was not kept/);
      expect((await world.extension.report()).providers.map(({ id }) => id)).not.toContain("firecrawl");
      expect(await axeFindings(popup)).toEqual([]);
      await picture(popup, "balance");

      const account = world.sandbox.firecrawl.createAccount({ balance: 420 });
      await popup.$eval("[name=key]", (field) => field.select());
      await popup.type("[name=key]", `FIRECRAWL_API_KEY="${account.key}"\n`);
      await sees(popup, /Firecrawl.*420 .*left/);
      await picture(popup, "balance-card");
      expect((await world.extension.report()).providers).toContainEqual(
        expect.objectContaining({ id: "firecrawl", isOff: false }),
      );
    });

    test("a key that two providers could have issued goes nowhere until one is named", async () => {
      const { scout, serpex } = world.sandbox;
      const popup = await answer("Balance only");
      await popup.type("[name=key]", `${scout.createAccount().key}\n`);
      await sees(popup, /Whose key is it\? Scout Serpex/);
      await picture(popup, "whose");
      await press(popup, "Scout");
      await sees(popup, /No call seen yet.*Which plan are you on/);
      await press(popup, "Builder");
      await sees(popup, /Scout.*Up to [\d,]+ of 5,500 left/);
      expect([scout.requests, serpex.requests]).toEqual([[], []]);
    });

    test("a store's reviewer with no account gets what the notes promise", async () => {
      const notes = readFileSync("store/reviewer-notes.txt", "utf8");
      const popup = await answer("Balance only");
      await popup.type("[name=key]", `${/paste (\w+)/.exec(notes)[1]}\n`);
      await press(popup, "Scout");
      await sees(popup, /Scout.*1234/);

      const page = await world.openSite();
      await page.evaluate(`void ${/^fetch.*/m.exec(notes)[0]}.catch(() => {})`);
      await expect.poll(() => world.extension.notifications()).toHaveLength(1);
      await sees(await world.extension.openPopup(), new RegExp(/a card says "(.*)"/.exec(notes)[1]));
    });
  },
  { dark },
);
