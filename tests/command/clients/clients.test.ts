import { expect, test } from "vitest";
import { NODES, PYTHON, program, SCOUT_SEARCH, useOwnNetwork } from "./own-network";

const world = useOwnNetwork();

const OTHER_HOSTS = ["trusted.test", "private.test", "dead.test", "unknown.test"].map((host) => `https://${host}/page`);

const inPython = [
  ...["aiohttp", "aiohttp on uvloop", "aiohttp with aiodns", "urllib3", "http.client", "urllib", "urllib with certifi"],
  ...["httpx", "httpx with a transport", "httpx on asyncio", "httpx on uvloop", "httpx on trio", "Scrapy"],
  ...["requests", "requests on gevent", "requests on pyOpenSSL", "requests with certifi", "Session.send"],
  ...["a Session with verify=False", "a Session with a private CA", "pycurl", "pycurl with a private CA"],
];
const inRuby = ["Net::HTTP", "Net::HTTP with a private CA", "Net::HTTP with resolv-replace", "Excon"];
const inNode = [
  ...[
    "fetch",
    "fetch in a worker",
    "fetch in a worker with a bare environment",
    "node:https",
    "node:https with a private CA",
    "undici",
    "undici's EnvHttpProxyAgent",
  ],
  ...["axios", "axios 1.7 with its own agent", "a server of the MCP client"],
];

const CLIENTS = [
  ...inPython.map((name) => ({ name, command: [PYTHON, program("client.py"), name] })),
  ...inRuby.map((name) => ({ name, command: ["ruby", program("client.rb"), name] })),
  ...NODES.flatMap(({ version, node }) =>
    inNode.map((name) => ({ name: `${name} on Node ${version}`, node, command: [node, program("client.js"), name] })),
  ),
  ...["curl", "wget"].map((name) => ({ name, usesProxy: true, command: ["sh", program("client.sh"), name] })),
  { name: "PHP's curl", usesProxy: true, command: ["php", program("client.php"), "curl"] },
];

/** A proxy can only say that it failed, so its clients number a dead or unknown host's error as they do the proxy's. */
const throughProxy = ([trusted, untrusted, ...unreachable]) => [
  trusted,
  untrusted,
  ...unreachable.map((line) => line.split(" ")[0]),
];

test.each(CLIENTS)(
  "$name is counted and capped, and other hosts are as without run",
  async ({ command, node, usesProxy }) => {
    const account = world.sandbox.scout.createAccount();
    const alone = await world.alone([...command, "no key", ...OTHER_HOSTS]);
    const { status, lines, stderr } = await world.run(
      [...command, account.key, ...Array(5).fill(SCOUT_SEARCH), ...OTHER_HOSTS],
      {
        options: ["--max-credits", "3"],
        node,
      },
    );
    expect([status, lines.slice(0, 5), account.books.spent], stderr).toEqual([
      0,
      ["200", "200", "200", "402", "402"],
      3,
    ]);
    expect(stderr).toContain("Scout: 3 calls, 3 credits");
    expect(stderr).not.toContain("run's certificate");

    const comparable = usesProxy ? throughProxy : (all) => all;
    expect(comparable(lines.slice(5))).toEqual(comparable(alone.lines));
    expect(new Set(alone.lines).size, "The other hosts end in different ways").toBeGreaterThan(2);
  },
);

const SDKS = NODES.flatMap((each) =>
  ["firecrawl", "tavily", "serpapi", "scrapingbee"].map((provider) => ({ ...each, provider })),
);

test.each(SDKS)("the SDK of $provider on Node $version is counted and capped", async ({ provider, node }) => {
  const account = world.sandbox[provider].createAccount();
  const { lines, stderr } = await world.run([node, program("sdk.js"), provider, account.key, "5"], {
    options: ["--provider", provider, "--max-credits", "3"],
    node,
  });
  expect([lines, account.books.spent], stderr).toEqual([["passed", "passed", "passed", "refused", "refused"], 3]);
  expect(stderr).toContain("3 calls, 3 credits");
});

test.each(NODES)("none of 150 calls by axios on Node $version fails", async ({ node }) => {
  const account = world.sandbox.scout.createAccount();
  const { lines } = await world.run(
    [node, program("client.js"), "axios", account.key, ...Array(150).fill(SCOUT_SEARCH)],
    { node },
  );
  expect(lines).toEqual(Array(150).fill("200"));
  expect((await world.status()).accounts).toMatchObject([{ calls: 150 }]);
});
