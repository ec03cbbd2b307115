import { expect, test } from "vitest";
import { PYTHON, program, SCOUT_SEARCH, useOwnNetwork } from "./own-network";

const world = useOwnNetwork();
const CAP = ["--max-credits", "3"];
const fiveTimes = (url) => Array(5).fill(url);

/** The key reaches the client by way of its environment. */
const withKeyOf = (variable, command) => [
  "sh",
  "-c",
  `exec ${command.map((word) => `'${word}'`).join(" ")} "$${variable}" "$@"`,
  "sh",
];

async function succeed(command) {
  const { status, stderr } = await world.alone(command);
  expect(status, stderr).toBe(0);
}

const UNCAUGHT = {
  async "Go with its own transport"() {
    await succeed(["go", "build", "-o", "client", program("client.go")]);
    return ["./client"];
  },
  async Java() {
    const store = ["-keystore", "trusted.p12", "-storepass", "changeit"];
    await succeed(["keytool", "-importcert", "-noprompt", "-file", world.files.trusted, ...store]);
    await succeed(["javac", "-d", ".", program("Client.java")]);
    return ["java", "-Djavax.net.ssl.trustStore=trusted.p12", "-Djavax.net.ssl.trustStorePassword=changeit", "Client"];
  },
  "python -I with aiohttp": async () => withKeyOf("SCOUT_API_KEY", [PYTHON, "-I", program("client.py"), "aiohttp"]),
};

test.each(Object.entries(UNCAUGHT))(
  "%s spends nothing past a cap, and is capped once it follows the advice",
  async (_, prepare) => {
    const [account, client] = [world.sandbox.scout.createAccount(), await prepare()];
    const run = (url, options = CAP) =>
      world.run([...client, ...fiveTimes(url)], { options, env: { SCOUT_API_KEY: account.key } });
    const past = await run(SCOUT_SEARCH);
    expect([past.lines, account.books.spent], past.stderr).toEqual([fiveTimes("401"), 0]);

    const [, baseUrl, origin] = /only through Quota Watch.* give it (\S+) in place of (\S+)\. /.exec(past.stderr);
    const advised = await run(SCOUT_SEARCH.replace(origin, baseUrl));
    expect([advised.lines, account.books.spent], advised.stderr).toEqual([["200", "200", "200", "402", "402"], 3]);
    expect(advised.stderr).toMatch(/^quota-watch: Scout: 3 calls, 3 credits.*refused 2 calls/s);

    expect((await run(SCOUT_SEARCH, [...CAP, "--real-keys"])).lines).toEqual(fiveTimes("200"));
  },
  120_000,
);

test.each(["firecrawl", "tavily", "serpapi", "scrapingbee"])(
  "the SDK of %s takes a stand-in, and is capped with no --provider",
  async (provider) => {
    const [account, variable] = [world.sandbox[provider].createAccount(), `${provider.toUpperCase()}_API_KEY`];
    const sdk = withKeyOf(variable, [process.execPath, program("sdk.js"), provider]);
    const { lines, stderr } = await world.run([...sdk, "5"], { options: CAP, env: { [variable]: account.key } });
    expect([lines, account.books.spent], stderr).toEqual([["passed", "passed", "passed", "refused", "refused"], 3]);
  },
);
