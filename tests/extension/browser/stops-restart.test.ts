import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { launch } from "../../../sandbox/browser/launch";
import { startSandbox } from "../../../sandbox/sandbox";
import { APIS, call, describeEachBrowser } from "./support";

/** Calls from its first line on, and tells its own server of each try. */
const loopingPage = (requests) => `<!doctype html><title>Loop</title><script type="module">
  const requests = ${JSON.stringify(requests)};
  const load = Date.now();
  for (const request of requests) {
    // Another query at each load, since a repeat is free.
    request.body = request.body.replace("QUERY", load);
    await fetch(request.url, request).then((reply) => reply.text(), () => {});
    await fetch("/tried");
  }
</script>`;

describeEachBrowser("a stop in a permanent install", (name) => {
  test("lets no call of a restored tab through, and a rule with no reason goes at the start", async () => {
    const sandbox = await startSandbox();
    let session = await launch(name, sandbox, { permanent: true });
    onTestFinished(async () => {
      await session.close();
      await sandbox.close();
    });
    // Chrome's install becomes a permanent one at its first restart.
    if (name === "chrome") session = await session.restart();

    // Over plain loopback, since Firefox takes the sandbox's certificate only once its driver has connected.
    const origin = sandbox.originOf("serpex");
    await session.extension.send({ type: "add-address", provider: "serpex", base: `${origin}/api` });
    const account = sandbox.serpex.createAccount({ latencyMs: 100, perSecond: 1_000 });
    const requests = Array.from({ length: 2_000 }, (_, turn) => {
      const request = account.request("/search", { q: `QUERY ${turn}` });
      return { ...request, url: request.url.replace(APIS.serpex.origin, origin) };
    });
    let tries = 0;
    // The pause is the server's, since a browser slows the timers of a tab that is not in front.
    const tried = () => sleep(20, { json: ++tries });
    const site = await sandbox.localSite({ "/loop": loopingPage(requests), "/tried": tried });
    const page = await session.openSite(site);
    await call(page, requests[0]);
    const { id } = await session.extension.accountOf(account);
    await session.extension.send({ type: "update-account", account: id, dailyBudget: 20, stopAtBudget: true });
    await page.goto(`${site}/loop`);
    await expect.poll(() => tries, { timeout: 60_000 }).toBeGreaterThan(30);
    const { spent } = account.books;
    expect([20, 21]).toContain(spent);

    session = await session.restart();
    const triesBefore = tries;
    await expect.poll(() => tries, { timeout: 60_000 }).toBeGreaterThan(triesBefore + 30);
    expect(account.books.spent).toBe(spent);

    // What a stop leaves behind when the browser is closed over midnight.
    const blank = await session.extension.blankPage();
    const rules = await blank.evaluate("chrome.declarativeNetRequest.getDynamicRules().then(JSON.stringify)");
    await session.extension.send({ type: "update-account", account: id, stopAtBudget: false });
    await blank.evaluate(`chrome.declarativeNetRequest.updateDynamicRules({ addRules: ${rules} })`);
    session = await session.restart();
    const spentBefore = account.books.spent;
    await expect.poll(() => account.books.spent, { timeout: 60_000 }).toBeGreaterThan(spentBefore + 3);
  }, 240_000);
});
