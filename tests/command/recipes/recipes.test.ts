import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { createServer } from "vite";
import { expect, test } from "vitest";
import { BROWSER_NAMES, findOrInstallBrowser } from "../../../sandbox/browser/find-browser";
import { launchPlain } from "../../../sandbox/browser/launch";
import { call } from "../../../sandbox/browser/page-calls";
import { ACME_DEFINITION } from "../../../sandbox/simulators/acme";
import { startReceiver } from "../support/calls";
import { asJson, madeUp, useCommand } from "../support/made-up-hosts";
import { cleanUps, startRelay, startServer, temporaryFolder } from "../support/relay-process";

// These run what the manual prints, and need Debian's prometheus and python3-requests.
const MANUAL = ["scripts", "cron-and-ci", "metrics", "relay"]
  .map((name) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), "utf8"))
  .join("\n");
const PYTHON = "/usr/bin/python3";

const recipe = (title) => new RegExp(`## ${title}.*?\`\`\`\\w+\\n(.*?)\`\`\``, "s").exec(MANUAL)[1];
const world = useCommand();

/** A home whose relay is up and leads to the simulators, with `quota-watch` and `python` on the PATH. */
async function userEnvironment() {
  const HOME = temporaryFolder();
  symlinkSync(world.command, join(HOME, "quota-watch"));
  symlinkSync(PYTHON, join(HOME, "python"));
  world.data = join(HOME, ".quota-watch");
  await startRelay(world.sandbox.origins, { data: world.data, command: world.command });
  return { HOME, PATH: `${HOME}:${process.env.PATH}` };
}

const shell = (script, cwd, env) =>
  promisify(execFile)("sh", ["-c", madeUp(script)], { cwd, env }).catch((error) => error);

const pythonJob = (requests) =>
  world.file(
    "job.py",
    `import requests\nfor r in ${asJson(requests)}: requests.post(r["url"], headers=r["headers"], data=r["body"])`,
  );

test.each(["http://localhost", "https://127.0.0.1"])(
  "Python's calls to a defined API at %s are counted",
  async (host) => {
    const account = world.sandbox.acme.createAccount();
    const base = `${host}:${(await startServer((_, response) => response.end())).port}/v2`;
    const { status, stderr } = await world.run([PYTHON, pythonJob([{ ...account.request(), url: `${base}/search` }])], {
      options: ["--provider", world.file("acme.json", JSON.stringify({ ...ACME_DEFINITION, base }))],
      upstreams: { acme: world.sandbox.originOf("acme") },
    });
    expect(status, stderr).toBe(0);
    await world.expectBooks(account);
  },
);

test("a scheduled job waits for a top-up, and then runs", async () => {
  const account = world.sandbox.serpex.createAccount({ balance: 499, lagMs: 0 });
  const folder = dirname(pythonJob([account.request()]));
  const env = { ...(await userEnvironment()), SERPEX_API_KEY: account.key };
  expect(await shell(recipe("A scheduled job"), folder, env)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("499 left, and 500 needed"),
  });
  account.topUp(100);
  expect((await shell(recipe("A scheduled job"), folder, env)).stderr).toMatch(/1 call, 1 credit.*598 left/s);
});

test("an MCP server answers line by line, with nothing of ours on its output", async () => {
  const account = world.sandbox.serpex.createAccount();
  const server = `require("readline").createInterface(process.stdin).on("line", async (line) => {
    const request = ${asJson(account.request())};
    console.log(JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, result: (await fetch(request.url, request)).status }));
  });`;
  const { command, args } = JSON.parse(recipe("An MCP server"));
  const child = spawn(command, args, { cwd: dirname(world.file("server.js", server)), env: await userEnvironment() });
  cleanUps.push(() => child.kill());
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  for (const id of [1, 2]) {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call" })}\n`);
    expect(JSON.parse((await answers.next()).value)).toEqual({ jsonrpc: "2.0", id, result: 200 });
  }
  child.stdin.end();
  expect([(await answers.next()).done, (await world.status()).accounts[0].calls]).toEqual([true, 2]);
});

test("a Vite app's calls pass by way of its dev server, and not straight from the page", async () => {
  const relay = await startRelay(world.sandbox.origins, { data: world.data });
  const { server } = new Function(
    `return { ${recipe("A Vite app").replace("http://127.0.0.1:47821", relay.origin)} }`,
  )();
  const root = dirname(world.file("index.html", "<!doctype html>"));
  const vite = await (
    await createServer({
      root,
      configFile: false,
      logLevel: "silent",
      server: { ...server, host: "127.0.0.1", port: 0 },
    })
  ).listen();
  cleanUps.push(() => vite.close());
  const session = await launchPlain(BROWSER_NAMES.find(findOrInstallBrowser), world.sandbox);
  cleanUps.push(session.close);
  const page = await session.openSite(vite.resolvedUrls.local[0]);
  const account = world.sandbox.serpex.createAccount();
  expect((await call(page, { ...account.request(), url: "/serpex/api/search" })).status).toBe(200);
  await call(page, { url: `${relay.origin}/serpex/api/search`, method: "GET", headers: {}, mode: "no-cors" });
  expect(world.sandbox.serpex.requests).toHaveLength(1);
  await world.expectBooks(account);
});

test("a webhook hears of a job that ran out of credits, after its test post", async () => {
  const receiver = await startReceiver();
  const env = { ...(await userEnvironment()), SLACK_WEBHOOK_URL: receiver.url };
  await shell(
    `${recipe("A webhook")}quota-watch run -- python job.py`,
    dirname(pythonJob([world.sandbox.serpex.createAccount({ balance: 0 }).request()])),
    env,
  );
  expect(receiver.posts).toMatchObject([{ kind: "test" }, { text: expect.stringMatching(/Serpex .*Out of credits/) }]);
});

test("Prometheus adds up two relays, with a shared balance counted once", async () => {
  const relays = [await startRelay(world.sandbox.origins), await startRelay(world.sandbox.origins)];
  const [shared, own] = [500, 3].map((balance) => world.sandbox.webscrape.createAccount({ balance }));
  for (const [index, account] of [shared, shared, shared, own, own, own, own].entries()) {
    const { url, ...request } = account.request();
    await (await fetch(`${relays[account === own ? 0 : index % 2].origin}/webscrape/v1/scrape`, request)).text();
  }
  const [, job] = recipe("Prometheus").split("scrape_configs:\n");
  const jobs = relays.map(({ origin, code }, index) =>
    job
      .replace("quota-watch", `relay-${index}`)
      .replace("CODE", `"${code}"`)
      .replace("127.0.0.1:47821", new URL(origin).host),
  );
  const config = world.file("prometheus.yml", `global: { scrape_interval: 1s }\nscrape_configs:\n${jobs.join("")}`);
  const spare = await startServer();
  await once(spare.server.close(), "close");
  const options = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${temporaryFolder()}`,
    `--web.listen-address=127.0.0.1:${spare.port}`,
  ];
  const prometheus = spawn("prometheus", options, { stdio: "ignore" });
  const exited = once(prometheus, "exit");
  cleanUps.push(() => prometheus.kill("SIGKILL") && exited);

  async function answerTo(question) {
    const query = new RegExp(`\\| ${question}.*?\`(.*?)\``).exec(MANUAL)[1];
    const { data } = await (await fetch(`${spare.origin}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    return data.result.filter(({ metric }) => metric.provider === "webscrape").map(({ value }) => Number(value[1]));
  }
  const total = (name) => [shared.books[name] + own.books[name]];
  const PATIENT = { timeout: 40_000, interval: 500 };
  await expect.poll(() => answerTo("Calls since"), PATIENT).toEqual(total("calls"));
  expect(await Promise.all(["Credits since", "Refusals since", "What is left"].map(answerTo))).toEqual(
    ["spent", "refused", "balance"].map(total),
  );
  expect((await answerTo("That balance's age")).map((seconds) => seconds >= 0)).toEqual([true, true]);
  await expect.poll(() => answerTo("Credits in the last day"), PATIENT).toEqual([0]);

  const metrics = await (
    await fetch(`${relays[0].origin}/metrics`, { headers: { authorization: `Bearer ${relays[0].code}` } })
  ).text();
  const linting = promisify(execFile)("promtool", ["check", "metrics"]);
  linting.child.stdin.end(metrics);
  expect((await linting).stderr).toBe("");
});
