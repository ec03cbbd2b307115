import { afterAll, afterEach, expect, test } from "vitest";
import { startSandbox } from "../../sandbox/sandbox";
import { cleanUp, startRelay } from "./support/relay-process";

const sandbox = await startSandbox();
afterEach(cleanUp);
afterAll(() => sandbox.close());

test.each(["scout", "webscrape", "serpex"])("the journal equals the books of %s, refusals included", async (id) => {
  const relay = await startRelay(sandbox.origins);
  const account = sandbox[id].createAccount({ balance: 150 });
  const script = async () => {
    for (let i = 0; i < 20; i++) {
      const request = account.request();
      await (await fetch(`${relay.origin}/${id}${new URL(request.url).pathname}`, request)).text();
    }
  };
  await Promise.all(Array.from({ length: 10 }, script));
  const calls = await relay.calls();
  const books = {
    calls: calls.length,
    spent: calls.reduce((credits, call) => credits + call.credits, 0),
    refused: calls.filter((call) => call.refusal?.cause === "out-of-credits").length,
  };
  expect(books).toEqual({ calls: 200, spent: 150, refused: 50 });
  expect(account.books).toMatchObject(books);
});

test("HTTPS goes through the proxy, and the provider's certificate is checked", async () => {
  const ask = async (env) => {
    const relay = await startRelay(sandbox.site("provider.test"), {
      env: { HTTPS_PROXY: sandbox.proxy.origin, ...env },
    });
    const reply = await fetch(`${relay.origin}/serpex/`);
    return `${reply.status} ${reply.headers.get("content-type")} ${await reply.text()}`;
  };
  expect(await ask({ NODE_TLS_REJECT_UNAUTHORIZED: "0" })).toMatch(/^200 text\/html/);
  expect(await ask({})).toMatch(/^502 .*SELF_SIGNED/);
});
