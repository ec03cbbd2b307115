import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { keyIdOf } from "../../src/core/metering/key-id";
import { PATIENT } from "./support/calls";
import { madeUp, useCommand } from "./support/made-up-hosts";
import { cleanUps, startServer, temporaryFolder } from "./support/relay-process";
import { asRelease } from "./support/releases";

const world = useCommand();
const NODE = process.execPath;
const CAP = ["--max-credits", "3"];
const PRINT_ENVIRONMENT = [NODE, "-p", "JSON.stringify(process.env)"];

/** Sends the request on each line of its input, with variables filled in where it has `<NAME>`, and prints the status. */
const SENDER = [
  ...[NODE, "--input-type=module", "-e"],
  `for await (const line of (await import("node:readline")).createInterface(process.stdin)) {
    const { url, login, isChunked, ...request } = JSON.parse(line.replace(/<(\\w+)>/g, (_, name) => process.env[name]));
    request.headers = { connection: "close", ...request.headers, ...(login && { authorization: "Basic " + btoa(login) }) };
    if (isChunked) Object.assign(request, { body: new Blob([request.body]).stream(), duplex: "half" });
    const reply = await fetch(url, request);
    await reply.text();
    console.log(String(reply.status));
  }`,
];

function startSender(how, command = SENDER) {
  const job = world.startRun(command, how);
  return {
    async send(request) {
      job.child.stdin.write(`${madeUp(JSON.stringify(request))}\n`);
      const failure = job.ended.then(({ stderr }) => [stderr]);
      return Number((await Promise.race([once(job.child.stdout, "data"), failure]))[0]) || job.output.stderr;
    },
    end: () => job.child.stdin.end() && job.ended,
  };
}

const byVariable = (account) => account.request(undefined, undefined, "<SCOUT_API_KEY>");
const relayOrigin = async () => new URL((await world.ask("link")).stdout).origin;
const atOwnPort = (origin, request, provider = "scout") => ({
  ...request,
  url: request.url.replace(/^https:\/\/[^/]+/, `${origin}/${provider}`),
});
const within = (...args) => [NODE, world.command, ...args];

test("only a capped provider's keys are replaced, by stand-ins of their shape", async () => {
  const keys = {
    SERPEX_API_KEY: "sk_live_0123456789abcdefghijklmnopqrstuv",
    serpex_second_token: "sk_live_0123456789abcdefghijklmnopqrstuv",
    SERPEX_ROTATING_KEY: "sk_first_key_aaaa, sk_second_key_bbbb\r",
    FIRECRAWL_API_KEY: "fc-0123456789abcdef0123456789abcdef",
    SCRAPINGBEE_KEY: "ABCDEFGHIJ0123456789".repeat(4),
    SERPAPI_KEY: "01234567-89ab-cdef-0123-456789abcdef",
  };
  const others = {
    VITE_SERPEX_API_KEY: keys.SERPEX_API_KEY,
    STRIPE_API_KEY: "sk_live_of_another_service",
    SCOUTING_API_KEY: "sk_live_of_another_service",
    SCOUT_KEY: "without_the_prefix",
    SERPEX_KEY_NAME: "sk_not_a_key_at_all",
    SERPAPI_HAS_KEY: "true",
    SERPAPI_API_KEY: "op://vault/serpapi/key",
  };
  const env = { ...keys, ...others };
  const seenWith = async (...options) => JSON.parse((await world.run(PRINT_ENVIRONMENT, { env, options })).stdout);
  const seen = await seenWith(...CAP);
  expect(seen).toMatchObject({
    ...others,
    SERPEX_API_KEY: expect.stringMatching(/^sk_live_[\da-f]{28}stuv$/),
    serpex_second_token: seen.SERPEX_API_KEY,
    SERPEX_ROTATING_KEY: expect.stringMatching(/^sk_first_[\da-f]{24}aaaa, sk_second_[\da-f]{24}bbbb\r$/),
    FIRECRAWL_API_KEY: expect.stringMatching(/^fc-[\da-f]{32}$/),
    SCRAPINGBEE_KEY: expect.stringMatching(/^[\dA-F]{80}$/),
    SERPAPI_KEY: expect.stringMatching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/),
  });
  const rest = JSON.stringify({ ...seen, VITE_SERPEX_API_KEY: "" });
  for (const key of Object.values(keys)) expect(rest).not.toContain(key.trim());

  expect(await seenWith()).toMatchObject(env);
  expect(await seenWith(...CAP, "--real-keys")).toMatchObject(env);
  const underSavedCap = await seenWith("--cap", "firecrawl=5/day");
  expect(Object.keys(env).filter((name) => underSavedCap[name] !== env[name])).toEqual(["FIRECRAWL_API_KEY"]);
});

test.each(["the run's port", "the relay's own port"])(
  "at %s, a stand-in is swapped wherever it is a whole value, and only for its own provider",
  async (port) => {
    const got = [];
    const { origin } = await startServer(async (request, response) => {
      got.push([request.url, request.headers.authorization, await text(request)]);
      response.end("{}");
    });
    const [key, standIn] = ["tvly-dev-a+b/c=d_1234", "<TAVILY_API_KEY>"];
    const [escaped, large] = [encodeURIComponent(key), "é".repeat(900_000)];
    const job = startSender({
      options: ["--max-credits", "100"],
      env: { TAVILY_API_KEY: key },
      upstreams: { tavily: origin, firecrawl: origin },
    });
    const url = "https://api.tavily.com/search";
    await job.send({ url });
    const base = await relayOrigin();
    async function sent(request, provider = "tavily") {
      const whole = { url, method: "POST", ...request };
      expect(await job.send(port.includes("own") ? atOwnPort(base, whole, provider) : whole)).toBe(200);
      return got.at(-1);
    }
    const headers = { authorization: `Bearer ${standIn}` };
    const json = (value, query = "é") => JSON.stringify({ api_key: value, query });

    expect(await sent({ headers, body: json(standIn) })).toEqual(["/search", `Bearer ${key}`, json(key)]);
    expect(await sent({ url: `${url}?a=1&api_key=${standIn}` })).toEqual([
      `/search?a=1&api_key=${escaped}`,
      undefined,
      "",
    ]);
    expect((await sent({ login: `${standIn}:` }))[1]).toBe(`Basic ${btoa(`${key}:`)}`);
    expect((await sent({ body: json(standIn), isChunked: true }))[2]).toBe(json(key));
    expect((await sent({ body: json(standIn, large) }))[2] === json(key, large)).toBe(true);
    expect((await sent({ body: `q=a&api_key=${standIn}` }))[2]).toBe(`q=a&api_key=${escaped}`);
    expect((await sent({ headers, body: "", isChunked: true }))[2]).toBe("");

    const inPassing = await sent({ url: `${url}?url=a?k=${standIn}`, body: json(`Say ${standIn}`) });
    const elsewhere = await sent(
      { url: "https://api.firecrawl.dev/v2/map", headers, body: json(standIn) },
      "firecrawl",
    );
    expect(
      [inPassing, elsewhere]
        .flat()
        .join()
        .match(/tvly-dev-[\da-f]{24}1234/g),
    ).toHaveLength(4);
    expect((await job.end()).stderr).toContain(`Tavily: 9 calls`);
    const ofKey = (await world.status()).accounts.find(({ id }) => id === keyIdOf("tavily", key));
    expect(ofKey.calls, "All but the login, the form and the two with no key").toBe(5);
  },
);

test("accounts go by the real key, which is in no file and no output", async () => {
  const account = world.sandbox.scout.createAccount();
  const outputs = [];
  for (const options of [CAP, CAP, []]) {
    const job = startSender({ options, env: { SCOUT_API_KEY: account.key } });
    const request = byVariable(account);
    const name = options.length > 0 ? { "x-quota-watch-name": "<SCOUT_API_KEY>" } : {};
    expect(await job.send({ ...request, headers: { ...request.headers, ...name } })).toBe(200);
    outputs.push((await job.end()).stderr);
  }
  await world.expectBooks(account);
  expect((await world.status()).accounts).toHaveLength(1);
  const files = readdirSync(world.data, { recursive: true }).map((name) => join(world.data, name));
  const kept = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
  expect([...kept, ...outputs].join()).not.toContain(account.key);
});

test.each([
  ["stopped", () => world.ask("stop")],
  ["killed", async () => process.kill(world.relayPid(), "SIGKILL")],
])("a stand-in works at both ports after the relay is %s, under the same cap", async (_, endRelay) => {
  const account = world.sandbox.scout.createAccount();
  const job = startSender({ options: CAP, env: { SCOUT_API_KEY: account.key } });
  async function restart() {
    await world.status();
    await endRelay();
    await expect.poll(async () => (await world.status()).running, PATIENT).toBe(false);
  }
  const statuses = [await job.send(byVariable(account))];
  await restart();
  statuses.push(await job.send(byVariable(account)));
  await restart();
  await world.run(["true"]);
  const request = atOwnPort(await relayOrigin(), byVariable(account));
  statuses.push(await job.send(request), await job.send(request));
  expect([statuses, account.books.spent]).toEqual([[200, 200, 200, 402], 3]);
  expect((await job.end()).stderr).toContain("Scout: 3 calls, 3 credits");
});

test("a stand-in works at the relay's own port through a hand-over", async () => {
  const account = world.sandbox.scout.createAccount();
  world.command = asRelease("1.0.0");
  const job = startSender({ options: CAP, env: { SCOUT_API_KEY: account.key } });
  const statuses = [await job.send(byVariable(account))];
  const [pid, request] = [world.relayPid(), atOwnPort(await relayOrigin(), byVariable(account))];
  world.command = asRelease("1.1.0");
  await world.status();
  for (const _ of [1, 2, 3]) statuses.push(await job.send(request));
  expect([statuses, world.relayPid() === pid]).toEqual([[200, 200, 200, 402], false]);
  await job.end();
  await world.expectBooks(account);
});

test.each([
  ["a cap of its own", () => ["--max-credits", "9"]],
  ["--real-keys", () => ["--real-keys"]],
  ["another folder", (data) => ["--data", data]],
  ["another folder and a cap", (data) => ["--data", data, "--max-credits", "9"]],
])("a run within a capped run works with %s, and each counts the real key", async (_, optionsFor) => {
  const [account, data] = [world.sandbox.scout.createAccount(), join(temporaryFolder(), "inner")];
  const options = ["--data", world.data, "--port", "0", ...optionsFor(data)];
  cleanUps.push(() => world.ask("stop", "--data", data));
  const job = startSender(
    { options: CAP, env: { SCOUT_API_KEY: account.key } },
    within("run", ...options, "--", ...SENDER),
  );
  const statuses = [await job.send(byVariable(account))];
  await world.ask("stop");
  for (const _ of [1, 2, 3]) statuses.push(await job.send(byVariable(account)));
  expect(statuses).toEqual([200, 200, 200, 402]);
  expect((await job.end()).stderr.match(/Scout: 3 calls, 3 credits/g)).toHaveLength(2);
  await world.expectBooks(account);
});

test("balance within a capped run reads and types the real key's balance", async () => {
  const [serpex, scout] = [world.sandbox.serpex.createAccount({ balance: 77 }), world.sandbox.scout.createAccount()];
  const env = { SERPEX_API_KEY: serpex.key, SCOUT_API_KEY: scout.key };
  const balance = (...args) => world.run(within("balance", "--data", world.data, ...args), { options: CAP, env });
  expect((await balance("serpex")).stdout).toContain("77 left");
  for (const credits of ["500", "400"]) expect((await balance("scout", credits)).stdout).toContain(`${credits} left`);
  expect((await world.status()).accounts).toHaveLength(2);
});

test("--keys-from takes a dotenv file's keys and nothing else, and leaves a variable that is set", async () => {
  const lines = [
    '\uFEFFexport SCOUT_API_KEY="sk_from_the_file_aaaa" # mine',
    "SERPEX_API_KEY=sk_from_the_file_bbbb",
    "VITE_SCOUT_API_KEY=sk_published_cccc",
    "TAVILY_API_KEY = 'tvly-from_the_file_dddd'",
  ];
  const options = ["--keys-from", world.file(".env", lines.join("\r\n").replace("\n", "")), "--cap", "scout=9/day"];
  const seen = JSON.parse((await world.run(PRINT_ENVIRONMENT, { options, env: { SERPEX_API_KEY: "sk_set" } })).stdout);
  expect([seen.SCOUT_API_KEY, seen.SERPEX_API_KEY, seen.VITE_SCOUT_API_KEY, seen.TAVILY_API_KEY]).toEqual([
    expect.stringMatching(/^sk_from_[\da-f]{24}aaaa$/),
    "sk_set",
    undefined,
    "tvly-from_the_file_dddd",
  ]);
  const withFile = (file) => world.run(["true"], { options: ["--keys-from", file] });
  expect(await withFile("no-such-file")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("cannot be read"),
  });
  expect((await withFile(world.file(".env", "A=b"))).stderr).toContain("holds no key");
});

test("a job with stand-ins is told of them if it fails or no call is seen, and only then", async () => {
  const account = world.sandbox.scout.createAccount();
  const env = { SCOUT_API_KEY: account.key };
  const count = ({ stderr }) => stderr.match(/keys \(SCOUT_API_KEY\) work only through.*--real-keys/g)?.length ?? 0;
  const job = startSender({ options: CAP, env });
  await job.send(byVariable(account));
  const ends = [
    await job.end(),
    await world.run(["false"], { env }),
    await world.run(["true"], { env, options: [...CAP, "--quiet"] }),
    await world.run(["true"], { env, options: CAP }),
    await world.run(["false"], { env, options: [...CAP, "--quiet"] }),
  ];
  expect(ends.map(count)).toEqual([0, 0, 0, 1, 1]);
});

test.each([
  ["a saved cap", ["--cap", "scout=3/day"], [], 200],
  ["the run's cap on one provider", [], ["--cap", "scout=3/day"], 200],
  ["the run's cap", [], CAP, 402],
])(
  "once the data folder is deleted, the paid calls under %s are refused",
  async (_, saved, options, ofOtherProvider) => {
    await world.ask("set", ...saved);
    const [account, other] = [world.sandbox.scout.createAccount(), world.sandbox.serpex.createAccount()];
    const job = startSender({ options: [...options, "--fail-on-cap"], env: { SCOUT_API_KEY: account.key } });
    expect(await job.send(byVariable(account))).toBe(200);
    await world.status();
    rmSync(world.data, { recursive: true });
    await world.status();
    const poll = account.request("/tasks", undefined, "<SCOUT_API_KEY>");
    const statuses = [await job.send(byVariable(account)), await job.send(poll), await job.send(other.request())];
    expect([statuses, account.books.spent]).toEqual([[402, 200, ofOtherProvider], 1]);
    expect(await job.end()).toMatchObject({
      status: 75,
      stderr: expect.stringMatching(/calls before that are left out.*refused 1 call: the data folder was deleted/s),
    });
  },
);
