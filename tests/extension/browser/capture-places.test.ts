import { expect, test } from "vitest";
import { APIS, apiRequest, call, callInTurn, inEachBrowser, watchConsole } from "./support";
import {
  AFTER_THREE_SCRAPES,
  accountsOf,
  expectAccount,
  introduceSite,
  openLocalPage,
  settle,
  spent,
  storedRows,
  threeScrapes,
} from "./support/capture";

import { sees } from "./ui-support";

const EMPTY = "<!doctype html><body>";

const scrapeScript = (account) =>
  `(async () => { for (const request of ${JSON.stringify(threeScrapes(account))}) await (await fetch(request.url, request)).json(); })()`;

const inline = (script) => `<!doctype html><script>${script}</script>`;

/** Each gives the pages of shop.test that run a script there. */
const DOCUMENTS = {
  "a page's first inline script": (script) => ({ "/": inline(script) }),
  "a frame of the same site": (script) => ({ "/": '<iframe src="/frame"></iframe>', "/frame": inline(script) }),
  "a srcdoc frame": (script) => ({ "/": `<iframe srcdoc="${inline(script).replaceAll('"', "&quot;")}"></iframe>` }),
  "an about:blank frame": (script) => ({
    "/": `<iframe></iframe><script>onload = () => frames[0].eval(${JSON.stringify(script)})</script>`,
  }),
  "a sandboxed frame": (script) => ({
    "/": '<iframe sandbox="allow-scripts" src="/frame"></iframe>',
    "/frame": inline(script),
  }),
};

const registerThen = (script) =>
  inline(
    `navigator.serviceWorker.oncontrollerchange = () => ${script}; navigator.serviceWorker.register("/worker.js")`,
  );
const CLAIM = "onactivate = (event) => event.waitUntil(clients.claim());";

const WORKERS = {
  "a worker": (script) => ({ "/": inline('new Worker("/worker.js")'), "/worker.js": script }),
  "a shared worker": (script) => ({ "/": inline('new SharedWorker("/worker.js")'), "/worker.js": script }),
  "a service worker": (script) => ({
    "/": inline('navigator.serviceWorker.register("/worker.js")'),
    "/worker.js": `oninstall = (event) => event.waitUntil(${script})`,
  }),
  "a page whose service worker forwards them": (script) => ({
    "/": registerThen(script),
    "/worker.js": `${CLAIM} onfetch = (event) => event.respondWith(fetch(event.request))`,
  }),
  "a page whose service worker lets them pass": (script) => ({
    "/": registerThen(script),
    "/worker.js": `${CLAIM} onfetch = (event) => void event.request.url`,
  }),
};

inEachBrowser(
  "where a call comes from",
  (world) => {
    const newAccount = (options?) => world.sandbox.webscrape.createAccount({ balance: 500, ...options });

    test("a site's first ever call, answered in 200 ms, is reported with no reload", async () => {
      const account = newAccount({ latencyMs: 200 });
      await callInTurn(await world.openSite("https://new.test/"), threeScrapes(account));
      await expectAccount(world, account, AFTER_THREE_SCRAPES);
      expect((await storedRows(world, "calls")).map(({ site }) => site)).toEqual(["new.test", "new.test", "new.test"]);
    });

    test.each(Object.entries(DOCUMENTS))("calls from %s are reported", async (_, pagesFor) => {
      const account = newAccount();
      const origin = world.sandbox.site("shop.test", { "/introduction": EMPTY, ...pagesFor(scrapeScript(account)) });
      await introduceSite(world, origin);
      await world.openSite(origin);
      await expectAccount(world, account, AFTER_THREE_SCRAPES);
    });

    test("calls from another site's frame are reported", async () => {
      const account = newAccount({ latencyMs: 200 });
      const widget = world.sandbox.site("widget.test", { "/": inline(scrapeScript(account)) });
      await world.openSite(world.sandbox.site("shop.test", { "/": `<iframe src="${widget}"></iframe>` }));
      await expectAccount(world, account, AFTER_THREE_SCRAPES);
    });

    test.each(Object.entries(WORKERS))("calls from %s count once, reported or estimated", async (_, pagesFor) => {
      const account = newAccount();
      await openLocalPage(world, pagesFor(scrapeScript(account)));
      const figures = async () => {
        const { calls, unpricedCalls, spent } = await world.extension.accountOf(account);
        return { calls, unpricedCalls, here: spent.reported + spent.estimated, elsewhere: spent.elsewhere };
      };
      await expect.poll(figures).toEqual({ calls: 3, unpricedCalls: 0, here: 9, elsewhere: 0 });
      expect(account.books.calls).toBe(3);
    });

    test("a page with a strict content security policy is reported, with a clean console", async () => {
      const account = newAccount({ latencyMs: 200 });
      const policy = `default-src 'none'; img-src 'self'; script-src 'self'; connect-src ${APIS.webscrape.origin}; require-trusted-types-for 'script'`;
      const origin = world.sandbox.site("strict.test", {
        "/": { body: '<!doctype html><script src="/app.js"></script>', headers: { "content-security-policy": policy } },
        "/app.js": scrapeScript(account),
      });
      const page = await world.openSite();
      const messages = watchConsole(page);
      await page.goto(origin);
      await expectAccount(world, account, AFTER_THREE_SCRAPES);
      await page.reload();
      await expectAccount(world, account, { calls: 6, spent: spent(18) });
      expect(messages).toEqual([]);
    });

    const signedInReply = { json: { credits: 2 } };
    const withToken = (token) => apiRequest("scout", `eyJhbGciOiJIUzI1NiJ9.${token}.signature`, "/search", {});
    const withCookies = { ...withToken(""), headers: {}, credentials: "include" as const };

    test("a provider's own sites, with cookies or rotating tokens, share one signed-in account", async () => {
      world.sandbox.scout.script(signedInReply, signedInReply, signedInReply, signedInReply);
      await callInTurn(await world.openSite("https://platform.usescout.sh/"), [
        withToken("a"),
        withToken("b"),
        withCookies,
      ]);
      await call(await world.openSite("https://docs.usescout.sh/"), withToken("c"));
      await expect
        .poll(() => accountsOf(world, "scout"))
        .toMatchObject([{ kind: "signed-in", calls: 4, spent: spent(8) }]);
    });

    test.runIf(world.name === "firefox")("each container has a signed-in account of its own", async () => {
      world.sandbox.scout.script(signedInReply, signedInReply, signedInReply);
      const script = `fetch(${JSON.stringify(withCookies.url)}, ${JSON.stringify(withCookies)})`;
      const origin = world.sandbox.site("platform.usescout.sh", { "/": inline(script) });
      for (const container of [1, 1, 2]) await world.session.openInContainer(origin, container);
      const calls = async () => (await accountsOf(world, "scout")).map(({ kind, calls }) => `${kind} ${calls}`).sort();
      await expect.poll(calls).toEqual(["signed-in 1", "signed-in 2"]);
    });

    test.runIf(world.name === "firefox")(
      "a call from a private window is not counted, and Status says why",
      async () => {
        // Opened first, since new tabs go to the window in front.
        const ordinaryPage = await openLocalPage(world);
        const status = await world.extension.openDashboard("#/status");
        await callInTurn(await world.session.openPrivateSite("https://secret.test/"), threeScrapes(newAccount()));
        await settle(world, ordinaryPage);
        expect(await world.extension.report()).toMatchObject({ accounts: [{ provider: "scout" }], tappedOrigins: [] });
        await sees(status, /private window, so those calls are not counted/);
      },
    );

    test.runIf(world.name === "chrome")("a call from a private window counts once, with no site", async () => {
      const account = newAccount({ latencyMs: 200 });
      await callInTurn(await world.session.openPrivateSite("https://secret.test/"), threeScrapes(account));
      await expectAccount(world, account, AFTER_THREE_SCRAPES);
      const calls = await storedRows(world, "calls");
      expect(calls.map(({ site }) => site)).toEqual([null, null, null]);
      const backup = await world.extension.send({ type: "export", format: "backup" });
      const scripts = await (await world.extension.blankPage()).evaluate(
        "chrome.scripting?.getRegisteredContentScripts()",
      );
      expect(JSON.stringify([calls, backup, scripts, await world.extension.report()])).not.toContain("secret.test");
    });
  },
  { allowPrivate: true },
);
