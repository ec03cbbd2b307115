import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { waitFor } from "../sandbox/browser/wait-for";
import { serveOwnNetwork } from "../sandbox/own-network";
import { startSandbox } from "../sandbox/sandbox";
import { COMMAND, cleanUp, cleanUps, temporaryFolder } from "../tests/command/support/relay-process";
import { added, interleave, median, type Row, spread } from "./rows";
import { inOwnNetwork, startClient } from "./run-clients";

const ROUNDS = 40;
const CALLS_PER_ROUND = 50;
const MITMPROXY_PORT = 8080;
const URL = "https://api.serpex.dev/api/search";

/** For each line, which has a method and a count, these print the median milliseconds of that many calls. */
const CLIENTS = {
  requests: (key: string) => [
    "/usr/bin/python3",
    "-c",
    `import requests, statistics, sys, time, uuid
session = requests.Session()
session.headers["authorization"] = "Bearer ${key}"
def timed(method):
    asked = {"params" if method == "GET" else "json": {"q": uuid.uuid4().hex}}
    start = time.perf_counter()
    session.request(method, "${URL}", **asked).raise_for_status()
    return (time.perf_counter() - start) * 1000
for method, count in map(str.split, sys.stdin):
    print(statistics.median(timed(method) for _ in range(int(count))), flush=True)`,
  ],
  fetch: (key: string) => [
    process.execPath,
    "--input-type=module",
    "--eval",
    `import { createInterface } from "node:readline";
    import { ProxyAgent } from ${JSON.stringify(import.meta.resolve("undici"))};
    const dispatcher = process.env.HTTPS_PROXY && new ProxyAgent(process.env.HTTPS_PROXY);
    const headers = { authorization: "Bearer ${key}", "content-type": "application/json" };
    for await (const line of createInterface(process.stdin)) {
      const [method, count] = line.split(" ");
      const times = [];
      while (times.length < count) {
        const q = crypto.randomUUID(), start = performance.now();
        const reply = await (method === "GET"
          ? fetch("${URL}?q=" + q, { headers, dispatcher })
          : fetch("${URL}", { method, headers, dispatcher, body: JSON.stringify({ q }) }));
        await reply.text();
        if (!reply.ok) throw new Error(reply.status);
        times.push(performance.now() - start);
      }
      console.log(times.sort((a, b) => a - b)[count >> 1]);
    }`,
  ],
};

/** Gives the variables that lead a client through it. */
async function startMitmproxy(home: string, authority: string): Promise<NodeJS.ProcessEnv> {
  const settings = [`confdir=${home}`, `ssl_verify_upstream_trusted_ca=${authority}`, "listen_host=127.0.0.1"];
  const child = spawn("mitmdump", ["--quiet", ...settings.flatMap((setting) => ["--set", setting])], {
    stdio: "ignore",
  });
  cleanUps.push(() => child.kill());
  await waitFor("mitmproxy to listen", () =>
    once(connect(MITMPROXY_PORT, "127.0.0.1").end(), "connect").then(Boolean, () => false),
  );
  const own = join(home, "mitmproxy-ca-cert.pem");
  return { HTTPS_PROXY: `http://127.0.0.1:${MITMPROXY_PORT}`, REQUESTS_CA_BUNDLE: own, NODE_EXTRA_CA_CERTS: own };
}

async function measure(): Promise<Row[]> {
  const [sandbox, home] = [await startSandbox(), temporaryFolder()];
  const network = await serveOwnNetwork(sandbox, home);
  cleanUps.push(sandbox.close, network.close);
  const env = { PATH: "/usr/bin:/bin", HOME: home, NODE_EXTRA_CA_CERTS: network.files.trusted };
  const ask = (...args: string[]) => execFileSync(process.execPath, [COMMAND, ...args], { env, encoding: "utf8" });
  cleanUps.push(() => ask("stop"));
  const throughMitmproxy = await startMitmproxy(home, network.files.trusted);
  const terms = { balance: 1e9, payloadBytes: 2_000 };
  const [watched, other] = [sandbox.serpex.createAccount(terms), sandbox.serpex.createAccount(terms)];

  const rows: Row[] = [];
  for (const [name, commandFor] of Object.entries(CLIENTS)) {
    const underRun = [
      process.execPath,
      COMMAND,
      "run",
      "--cap",
      "serpex=1000000/day",
      "--",
      ...commandFor(watched.key),
    ];
    const direct = startClient(commandFor(other.key), env);
    ask("stop");
    const ours = startClient(underRun, env);
    const peer = startClient(commandFor(other.key), { ...env, ...throughMitmproxy });
    // Most jobs end before Node's compiler has warmed up to the relay. All three clients are as new as it is.
    const first = await interleave(ROUNDS - 1, {
      direct: () => direct("GET", CALLS_PER_ROUND),
      ours: () => ours("GET", CALLS_PER_ROUND),
      peer: () => peer("GET", CALLS_PER_ROUND),
    });
    const [ownAtFirst, peerAtFirst] = [added(first.ours, first.direct), added(first.peer, first.direct)];
    rows.push({
      measure: `run: delay added to a new relay's first 2,000 GETs by ${name}`,
      ours: spread(ownAtFirst),
      beside: `mitmproxy: ${spread(peerAtFirst)}`,
      target: "half",
      met: median(ownAtFirst) <= median(peerAtFirst) / 2,
    });
    for (const method of ["GET", "POST"]) for (const client of [direct, ours]) await client(method, 1_500);
    const ms = await interleave(ROUNDS, {
      directGet: () => direct("GET", CALLS_PER_ROUND),
      directPost: () => direct("POST", CALLS_PER_ROUND),
      oursGet: () => ours("GET", CALLS_PER_ROUND),
      oursPost: () => ours("POST", CALLS_PER_ROUND),
      peerGet: () => peer("GET", CALLS_PER_ROUND),
      // With requests, each of these stalls for 40 ms.
      peerPost: () => peer("POST", 5),
    });
    const peerGet = added(ms.peerGet, ms.directGet);
    for (const method of ["Get", "Post"] as const) {
      const own = added(ms[`ours${method}`], ms[`direct${method}`]);
      rows.push({
        measure: `run: delay added to a ${method.toUpperCase()} by ${name}, with a cap`,
        ours: spread(own),
        beside: `mitmproxy: ${spread(added(ms[`peer${method}`], ms[`direct${method}`]))}; direct: ${spread(ms[`direct${method}`])}`,
        target: "a third of mitmproxy's GET",
        met: median(own) <= median(peerGet) / 3,
      });
    }
  }
  const [{ spent }] = JSON.parse(ask("status", "--json")).accounts;
  if (spent.reported !== watched.books.spent)
    throw new Error(`${spent.reported} of ${watched.books.spent} credits were read.`);
  return rows;
}

/** The delay that `run` adds to a call of 2 kB by HTTPS, beside Debian's mitmproxy. */
export const benchRunDelay = async () => inOwnNetwork(import.meta.filename);

if (process.argv[1] === import.meta.filename) console.log(JSON.stringify(await measure().finally(cleanUp)));
