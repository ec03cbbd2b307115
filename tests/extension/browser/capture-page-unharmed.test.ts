import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { BODIES_EVENT } from "../../../src/extension/capture/page/protocol";
import { gate, inEachBrowser, watchConsole } from "./support";
import {
  AFTER_THREE_SCRAPES,
  expectAccount,
  heapBytes,
  openLocalPage,
  settle,
  spent,
  threeScrapes,
  times,
} from "./support/capture";

const WRAPPERS = `
  window.wrapped = 0;
  const innerFetch = window.fetch;
  window.fetch = async (...args) => {
    wrapped++;
    const reply = await innerFetch(...args);
    await reply.clone().text();
    return reply;
  };
  const innerSend = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    wrapped++;
    return innerSend.call(this, body);
  };`;

const fail = "() => { throw new Error('Replaced by the page'); }";

const MEDDLING = {
  "replaces JSON, Reflect and Object's helpers": `
    JSON.parse = JSON.stringify = Reflect.get = Reflect.apply = Object.hasOwn = Object.keys = Object.entries = ${fail};`,
  "replaces timers, events and messages": `
    setTimeout = queueMicrotask = postMessage = dispatchEvent = EventTarget.prototype.dispatchEvent = ${fail};
    CustomEvent = MessageChannel = TextDecoder = URL = ${fail};`,
  "replaces clone() and the weak collections": `
    Response.prototype.clone = WeakMap.prototype.get = WeakMap.prototype.set = WeakSet.prototype.has = ${fail};`,
  "freezes the prototypes":
    "[Response, XMLHttpRequest, ReadableStream, Promise].map((type) => Object.freeze(type.prototype));",
};

/** Two scrapes by fetch and one by XHR, leaving what the page read in `left`. */
const scrapes = (account) => `
  const [first, second, third] = ${JSON.stringify(threeScrapes(account))};
  (async () => {
    const one = await (await fetch(first.url, first)).json();
    const two = await (await fetch(second.url, second)).json();
    const sender = new XMLHttpRequest();
    sender.open("POST", third.url);
    sender.setRequestHeader("x-api-key", third.headers["x-api-key"]);
    sender.responseType = "json";
    sender.onload = () => (document.title = [one, two, sender.response].map((reply) => reply.credits_remaining));
    sender.send(third.body);
  })();`;

/** Sends what the tap would for a call to `url`, and some things that it never would. */
function forge(eventName, url) {
  const fields = { request_id: "req_victim", credits_used: 900, credits_remaining: 1 };
  const body = { url, status: 200, after: 0, before: Date.now(), fields };
  const bodies = [body, { ...body, status: 429 }, { ...body, fields: null }, { type: "erase" }, null, "x".repeat(1e5)];
  for (const detail of [...bodies, ...bodies.flatMap((each) => [JSON.stringify(each), JSON.stringify([each])])]) {
    dispatchEvent(new CustomEvent(eventName, { detail }));
    postMessage(detail, "*");
  }
}

inEachBrowser("the page", (world) => {
  async function runScrapes(host, prelude) {
    const account = world.sandbox.webscrape.createAccount({ balance: 500, latencyMs: 200 });
    const routes = { "/": `<!doctype html><script>${prelude}</script><script>${scrapes(account)}</script>` };
    const page = await world.openSite();
    const messages = watchConsole(page);
    await page.goto(host ? world.sandbox.site(host, routes) : await world.sandbox.localSite(routes));
    await expect.poll(() => page.title()).toBe("499,496,491");
    expect(world.sandbox.webscrape.requests).toHaveLength(3);
    expect(messages).toEqual([]);
    return { account, page };
  }

  // On localhost our script is there before the page's; on a new site it comes after.
  const ORDERS = { before: "new.test", after: undefined };

  for (const [order, host] of Object.entries(ORDERS)) {
    test(`keeps its own fetch and XHR wrappers, put on ${order} ours`, async () => {
      const { account, page } = await runScrapes(host, WRAPPERS);
      expect(await page.evaluate("wrapped")).toBe(3);
      await expectAccount(world, account, AFTER_THREE_SCRAPES);
    });

    test.each(Object.entries(MEDDLING))(`works if it %s ${order} our script runs`, async (_, prelude) => {
      const { account } = await runScrapes(host, prelude);
      const figures = async () => {
        const { calls, spent } = await world.extension.accountOf(account);
        return [calls, spent.reported + spent.estimated];
      };
      await expect.poll(figures).toEqual([3, 9]);
    });
  }

  test("sees fetch and its replies as they always were", async () => {
    const page = await openLocalPage(world);
    const seen = await page.evaluate(async (request) => {
      const reply = await fetch(request.url, request);
      await new Promise((go) => setTimeout(go, 50));
      const unread = [reply.bodyUsed, reply.body.locked, reply.url, reply.type];
      await reply.json();
      const failure = (promise) => promise.catch((error) => error.name);
      const errors = [await failure(reply.json()), await failure(fetch("https://")), await failure(fetch())];
      return { unread, errors, shape: [fetch.name, fetch.length, String(fetch).includes("[native code]")] };
    }, world.sandbox.webscrape.createAccount().request());
    expect(seen).toEqual({
      unread: [false, false, "https://api.webscrape.ai/v1/scrape", "cors"],
      errors: ["TypeError", "TypeError", "TypeError"],
      shape: ["fetch", 1, true],
    });
  });

  const STREAMS = [
    ["text/event-stream", 0],
    ["application/json", 0],
    ["application/json", 50],
  ];

  test.each(STREAMS)("gets each chunk of %s at once, and can cancel it (after %i ms unread)", async (type, waitMs) => {
    const { scout } = world.sandbox;
    const account = scout.createAccount();
    const [second, rest] = [gate(), gate()];
    // Firefox, with or without us, closes a cancelled stream only when its next chunk comes.
    const trickle = times(100, (index) => [rest.opened.then(() => sleep(index * 200, 0, { ref: false })), " "]).flat();
    scout.script({ headers: { "content-type": type }, chunks: ["one", second.opened, "two", ...trickle] });
    const page = await openLocalPage(world);
    await page.evaluate(
      async (request, waitMs) => {
        const reply = await fetch(request.url, request);
        if (waitMs) await new Promise((go) => setTimeout(go, waitMs));
        window.reply = new WeakRef(reply);
        window.reader = reply.body.getReader();
      },
      account.request("/chat/completions", { stream: true }),
      waitMs,
    );
    const nextChunk = () => page.evaluate(async () => new TextDecoder().decode((await reader.read()).value));
    expect(await nextChunk()).toBe("one");
    second.open();
    expect(await nextChunk()).toBe("two");
    const cancelled = page.evaluate(() => reader.cancel().then(() => delete window.reader));
    rest.open();
    await expect.poll(() => scout.requests[0].state).toBe("closed");
    await cancelled;
    await expectAccount(world, account, { calls: 1, spent: spent(0, 2), pressure: { inFlight: { used: 0 } } });
    if (world.name === "chrome") {
      await expect
        .poll(() => heapBytes(page).then(() => page.evaluate(() => window.reply.deref() === undefined)))
        .toBe(true);
    }
  });

  test("changes nothing by forging messages about calls that it did not make", async () => {
    const { webscrape } = world.sandbox;
    const victim = webscrape.createAccount();
    // With no figures in its reply, this call is still open to a body.
    webscrape.script({ json: {}, headers: { "x-request-id": "req_victim" } });
    const victimPage = await openLocalPage(world, {
      "/worker.js": `fetch("${victim.request().url}", ${JSON.stringify(victim.request())})`,
    });
    await victimPage.evaluate(() => void new Worker("/worker.js"));
    await expectAccount(world, victim, { calls: 1, spent: spent(0, 1) });

    const forger = await openLocalPage(world);
    await forger.evaluate(forge, BODIES_EVENT, victim.request().url);
    await settle(world, forger);
    await expectAccount(world, victim, { calls: 1, spent: spent(0, 1), remaining: null });
    expect((await world.extension.report()).accounts).toHaveLength(2);
  });
});
