import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { Agent } from "undici";
import { describe, expect, test } from "vitest";
import { waitFor } from "../../sandbox/browser/wait-for";
import { gate } from "../../sandbox/servers/exchange";
import { Journal } from "../../src/command/relay/data-folder/journal";
import { finished, paid, WEBSCRAPE } from "../core/support/host";
import { curl, useCommand } from "./support/made-up-hosts";
import { startRelay, startServer } from "./support/relay-process";

const MB = 1024 * 1024;
const LIMIT = 32 * MB;
const env = { NODE_OPTIONS: "--max-old-space-size=384" };
const world = useCommand();

const peakMbOf = ({ child }) =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024;
const expectWithin512Mb = (relay) => expect(peakMbOf(relay)).toBeLessThan(512);

/** JSON of exactly this many bytes, with `rest` after its filler. */
const jsonOf = (bytes, rest) => `{"filler":"${"x".repeat(bytes - rest.length - 14)}",${rest}}`;

async function relayTo(answer, args = []) {
  const received = [];
  const { origin } = await startServer(async (request, response) => {
    received.push((await readAll(request)).length);
    await answer(response);
  });
  const relay = await startRelay(origin, { env, args });
  const scrape = (body = "{}") =>
    fetch(`${relay.origin}/webscrape/v1/scrape`, { method: "POST", headers: { "x-api-key": "wsg_live_1" }, body });
  const costs = async () => (await relay.calls()).map(({ costBasis, credits }) => `${costBasis} ${credits}`);
  return { relay, received, scrape, costs };
}

describe.runIf(process.platform === "linux")("in 512 MB", () => {
  test.each(
    [
      ["at its limit", jsonOf(LIMIT, '"credits_used":7'), "reported 7"],
      ["a byte over", jsonOf(LIMIT + 1, '"credits_used":7'), "price-list 1"],
      ["ten million lists deep", `{"a":${"[".repeat(1e7)}${"]".repeat(1e7)},"credits_used":7}`, "reported 7"],
      ["a million deep in a field's own name", `${'{"data":'.repeat(1e6)}1${"}".repeat(1e6)}`, "price-list 1"],
    ].map(([name, body, cost]) => [name, { body, cost }]),
  )("a reply %s passes whole, plain or compressed", async (_, { body, cost }) => {
    const encodings = [{}, { "content-encoding": "gzip" }];
    const { relay, scrape, costs } = await relayTo((response) => {
      const headers = encodings.pop();
      response.writeHead(200, headers).end(headers["content-encoding"] ? gzipSync(body) : body);
    });
    for (const _ of [1, 2]) expect((await (await scrape()).text()) === body).toBe(true);
    expect(await costs()).toEqual([cost, cost]);
    expectWithin512Mb(relay);
  });

  test.each(
    [
      ["at its limit", jsonOf(LIMIT, '"stealth":true'), "price-list 3"],
      ["with values up to the limit", `{"a":[${"{},".repeat(124_990)}1],"stealth":true}`, "price-list 3"],
      ["with ten million values", `{"a":[${"{},".repeat(1e7)}1],"stealth":true}`, "unpriced 0"],
      ["ten million lists deep", `{"a":${"[".repeat(1e7)}${"]".repeat(1e7)},"stealth":true}`, "unpriced 0"],
    ].map(([name, body, cost]) => [name, { body, cost }]),
  )("a request %s passes a cap whole", async (_, { body, cost }) => {
    const { relay, received, scrape, costs } = await relayTo(
      (response) => response.end("{}"),
      ["--cap", "webscrape=9/day"],
    );
    expect((await scrape(body)).status).toBe(200);
    expect([received, await costs()]).toEqual([[body.length], [cost]]);
    expectWithin512Mb(relay);
  });

  test("a request a byte over is refused under a cap, and otherwise passes unpriced", async () => {
    const body = jsonOf(LIMIT + 1, '"stealth":true');
    const capped = await relayTo((response) => response.end("{}"), ["--cap", "webscrape=9/day"]);
    const socket = connect(new URL(capped.relay.origin).port, "127.0.0.1");
    socket.write(
      `POST /webscrape/v1/scrape HTTP/1.1\r\nHost: ${new URL(capped.relay.origin).host}\r\nContent-Length: ${body.length}\r\n\r\n`,
    );
    expect(await readAll(socket)).toMatch(/^HTTP\/1.1 413.*at most 32 MB/s);
    const open = await relayTo((response) => response.end("{}"));
    await open.scrape(body);
    expect([capped.received, open.received, await open.costs()]).toEqual([[], [body.length], ["unpriced 0"]]);
  });

  test.each([[[]], [["--cap", "webscrape=99/day"]]])(
    "twenty large requests at once all pass, with the options %j",
    async (args) => {
      const held = gate();
      const { relay, received, scrape } = await relayTo((response) => held.opened.then(() => response.end("{}")), args);
      const body = jsonOf(30 * MB, '"stealth":true');
      const sending = Promise.all(Array.from({ length: 20 }, () => scrape(body)));
      await waitFor("the large requests", () => received.length >= (args.length > 0 ? 2 : 20), 50_000);
      held.open();
      expect((await sending).map(({ status }) => status)).toEqual(Array(20).fill(200));
      expectWithin512Mb(relay);
    },
  );

  test("a journal past its limit loses only its oldest calls, and the figures are made from the rest", async () => {
    const folder = join(world.data, "journal");
    mkdirSync(world.data);
    const journal = new Journal(folder);
    const call = finished(WEBSCRAPE, paid(WEBSCRAPE, 1), Date.now() - 3_600_000);
    for (let index = 0; index < 300_000; index++) {
      const startedAt = call.startedAt + index;
      journal.append({ ...call, id: crypto.randomUUID(), startedAt, endedAt: startedAt + 50 });
    }
    const relay = await startRelay(world.sandbox.origins, { env, data: world.data });
    const files = readdirSync(folder).map((name) => join(folder, name));
    const kept = files.reduce((lines, file) => lines + readFileSync(file, "latin1").split("\n").length - 1, 0);
    expect(files.reduce((bytes, file) => bytes + statSync(file).size, 0)).toBeLessThan(129 * MB);
    expect(kept).toBeGreaterThan(200_000);
    const { accounts } = await world.status();
    expect(accounts[0].calls).toBeGreaterThanOrEqual(kept);
    expect(accounts[0].spent.reported).toBe(accounts[0].calls);
    expectWithin512Mb(relay);
  }, 240_000);
});

test("damaged requests to a run's tunnel are each answered or dropped, and it goes on counting", async () => {
  const account = world.sandbox.serpex.createAccount();
  const running = world.startRun([
    "sh",
    "-c",
    'echo "$HTTPS_PROXY"; read line; "$@"',
    "sh",
    ...curl(account.request()),
  ]);
  const proxy = new URL(await waitFor("the proxy's address", () => running.output.stdout.trim() || undefined));
  const secret = `Proxy-Authorization: Basic ${btoa(`${proxy.username}:${proxy.password}`)}\r\n\r\n`;
  // Damage stays out of the host, so that none of these can name another.
  const parts = [
    ["CONNECT ", "api.serpex.test:443 ", `HTTP/1.1\r\n${secret}\x16\x03\x01hello`],
    ["POST ", "https://api.serpex.test/", `other?q=1 HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n${secret}{}`],
  ];
  const junk = fc.constantFrom(
    "",
    "\0",
    "\r\n",
    " ",
    "%",
    "//",
    "\\",
    "-1",
    "é",
    "x".repeat(20_000),
    "Upgrade: websocket\r\n",
  );
  const property = fc.asyncProperty(
    fc.constantFrom(...parts),
    fc.nat(120),
    fc.nat(6),
    junk,
    async ([method, host, rest], at, cut, put) => {
      const socket = connect(proxy.port, "127.0.0.1").on("error", () => {});
      socket.end(method + host + rest.slice(0, at) + put + rest.slice(at + cut), "latin1");
      await new Promise((resolve) => socket.resume().on("close", resolve));
    },
  );
  await fc.assert(property, { seed: 14, numRuns: 300 });
  running.child.stdin.end("\n");
  expect((await running.ended).status).toBe(0);
  await world.expectBooks(account);
});

test("a reached cap is posted to the webhook once", async () => {
  const posts = [];
  const { origin } = await startServer(async (request, response) => {
    posts.push(JSON.parse(await readAll(request)));
    response.end();
  });
  const { scrape } = await relayTo((response) => response.end("{}"), ["--cap", "webscrape=1/day", "--webhook", origin]);
  for (const status of [200, 402, 402]) expect((await scrape()).status).toBe(status);
  await expect
    .poll(() => posts)
    .toMatchObject([
      { kind: "cap", provider: "webscrape", text: expect.stringMatching(/spent today, .* the cap of 1\b/) },
    ]);
});

test.runIf(process.platform === "linux")(
  "a flood keeps within 200 MB, and its figures are there after a stop and a change",
  async () => {
    let left = 100_000;
    const paidReply = () =>
      JSON.stringify({ credits_used: 1, credits_remaining: --left, request_id: crypto.randomUUID() });
    const { origin } = await startServer((request, response) => request.resume() && response.end(paidReply()));
    const relay = await startRelay(origin, { data: world.data });
    const agent = new Agent();
    const call = {
      origin: relay.origin,
      path: "/webscrape/v1/scrape",
      method: "POST",
      headers: { "x-api-key": "wsg_live_1" },
      body: "{}",
    };
    const lanes = Array.from({ length: 30 }, async () => {
      for (let calls = 0; calls < 2_000; calls++) await (await agent.request(call)).body.dump();
    });
    await Promise.all(lanes).finally(() => agent.destroy());
    // The peak comes when the figures take the whole flood in.
    expect(await world.status()).toMatchObject({ running: true, accounts: [{ calls: 60_000 }] });
    expect(peakMbOf(relay)).toBeLessThan(200);
    await world.ask("stop");
    const figures = { running: false, accounts: [{ calls: 60_000, spentToday: expect.any(Number) }] };
    expect(await world.status()).toMatchObject({ ...figures, caps: [] });
    await world.ask("set", "--cap", "webscrape=5/month");
    expect(await world.status()).toMatchObject({ ...figures, caps: [{ spent: 60_000 }] });
  },
  240_000,
);
