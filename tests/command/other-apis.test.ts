import { expect, test, vi } from "vitest";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { APIS } from "../../sandbox/simulators/apis";
import { curl, fetching, library, useCommand } from "./support/made-up-hosts";
import { startRelay, startServer } from "./support/relay-process";

const world = useCommand();

const definitionFile = (changes = {}) =>
  world.file(
    "acme.json",
    `\uFEFF${JSON.stringify({ ...ACME_DEFINITION, ...changes }, null, 2).replaceAll("\n", "\r\n")}`,
  );
const acmeUpstream = () => ({ acme: world.sandbox.originOf("acme") });

test("a definition joins a relay that is up, is capped, stays saved, and keeps its history when removed", async () => {
  const account = world.sandbox.acme.createAccount();
  await world.run(["true"]);
  await world.run(fetching(account.request()), {
    options: ["--provider", definitionFile()],
    upstreams: acmeUpstream(),
  });
  await world.ask("set", "--cap", "acme=4/day");
  await world.ask("stop");
  const again = () => world.run(curl(account.request()), { upstreams: acmeUpstream() });
  expect((await again()).stderr).toMatch(/Acme Search: 1 call, 2 credits.*996 left/s);
  expect(JSON.parse((await again()).stdout).error).toMatch(/^Quota Watch refused this call/);
  expect((await world.ask("check", "acme")).status).toBe(1);

  await world.run(["true"], { options: ["--provider", "acme=none"], upstreams: {} });
  await world.expectBooks(account);
  const { url, ...request } = account.request();
  await fetch(`${new URL((await world.ask("link")).stdout).origin}/acme/v2/search`, request);
  expect([account.books.calls, (await world.status()).accounts[0].calls], "It passes, uncounted").toEqual([3, 2]);
});

test("a faulty definition names its field", async () => {
  const run = async (value) => (await world.run(["true"], { options: ["--provider", value] })).stderr;
  expect(await run(definitionFile({ cost: { body: "a..b" } }))).toMatch(/acme.json: "cost.body" must be a path/);
  expect(await run(definitionFile({ id: "serpex" }))).toMatch(/"id" is taken by Serpex/);
  expect(await run("firecrawll")).toMatch(/one of: firecrawl, .* no file "firecrawll"/);
});

test.each(["http://127.0.0.1", "http://localhost", "https://127.0.0.1", "https://[::1]", "http://self-hosted.test"])(
  "a defined API at %s is counted and capped, whatever NO_PROXY says",
  async (host) => {
    const direct = vi.fn((socket) => socket.destroy());
    const { server, port } = await startServer();
    server.on("connection", direct);
    const account = world.sandbox.acme.createAccount();
    const request = { ...account.request(), url: `${host}:${port}/v2/search` };
    const script = world.file(
      "job.mjs",
      `import { execFileSync } from "node:child_process";
      import { once } from "node:events";
      import axios from ${library("axios")};
      import { EnvHttpProxyAgent, request } from ${library("undici")};
      const { url, ...each } = ${JSON.stringify(request)};
      const client = await import(new URL(url).protocol.slice(0, -1));
      await (await fetch(url, each)).json();
      await once((await once(client.request(url, each).end(each.body), "response"))[0].resume(), "end");
      await axios({ url, ...each, data: each.body });
      await (await request(url, { ...each, dispatcher: new EnvHttpProxyAgent() })).body.json();
      execFileSync("curl", ${JSON.stringify(curl(request).slice(1))});
      console.log((await fetch(url, each)).status);`,
    );
    const { stdout, stderr } = await world.run([process.execPath, script], {
      options: ["--provider", definitionFile({ base: `${host}:${port}/v2` }), "--max-credits", "10"],
      upstreams: acmeUpstream(),
      env: { NO_PROXY: "localhost,127.0.0.1,[::1],.test" },
    });
    expect([stdout, account.books.spent, direct.mock.calls.length], stderr).toEqual(["402\n", 10, 0]);
    await world.expectBooks(account);
  },
);

test("while an API on plain HTTP is watched, other plain requests arrive as they were sent", async () => {
  const { origin } = await startServer(({ url, headers }, response) => response.end(url + Object.keys(headers).sort()));
  const options = ["--provider", definitionFile({ base: "http://self-hosted.test/v2" })];
  const { stdout } = await world.run(["curl", "--silent", `${origin}/a?b`], { options, upstreams: acmeUpstream() });
  expect(stdout).toBe("/a?baccept,connection,host,user-agent");
});

test.each([
  ["a defined API by its headers", "acme", { perSecond: 10 }, 0],
  ["ScrapingBee by its refusals", "scrapingbee", { inFlight: 3, latencyMs: 50 }, 2],
])("pacing fits %s", async (_, provider, terms, mostRefused) => {
  const args = ["--pace", "--provider", provider === "acme" ? definitionFile() : provider];
  args.push("--upstream", `${provider}=${world.sandbox.originOf(provider)}`);
  const relay = await startRelay(world.sandbox.origins, { args });
  const account = world.sandbox[provider].createAccount(terms);
  const requests = Array.from({ length: 25 }, () => account.request());
  await Promise.all(
    requests.map((each) => fetch(each.url.replace(APIS[provider].origin, `${relay.origin}/${provider}`), each)),
  );
  expect(account.books.calls).toBe(25);
  expect(account.books.refused).toBeLessThanOrEqual(mostRefused);
});
