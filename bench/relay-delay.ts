import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { Agent, request } from "undici";
import { waitFor } from "../sandbox/browser/wait-for";
import { cleanUp, cleanUps, startRelay, startServer } from "../tests/command/support/relay-process";
import { added, interleave, median, type Row, spread } from "./rows";

const ROUNDS = 3_000;
const GATEWAY = "@portkey-ai/gateway";
const GATEWAY_VERSION = "1.15.2";
/** The gateway has no option for its address. */
const ON_LOOPBACK = `import { Server } from "node:net";
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port, _host, listening) { return listen.call(this, port, "127.0.0.1", listening); };`;

/** It passes for a chat completion, which the gateway needs, and for a search. */
const REPLY = JSON.stringify({
  id: "1",
  object: "chat.completion",
  model: "bench",
  metadata: { credits_used: 1 },
  choices: [{ index: 0, message: { role: "assistant", content: "x".repeat(1_850) }, finish_reason: "stop" }],
});
const BODY = JSON.stringify({ q: "shoes", model: "bench", messages: [{ role: "user", content: "shoes" }] });

/** Each in a process of its own, as the relay is. Gives its origin. */
async function startPeer(argumentsFor: (port: number) => string[]): Promise<string> {
  const { server, port, origin } = await startServer();
  await new Promise((resolve) => server.close(resolve));
  const child = spawn(process.execPath, argumentsFor(port), { stdio: "ignore", env: { NODE_ENV: "production" } });
  cleanUps.push(() => child.kill());
  await waitFor("a peer to listen", () => fetch(origin).then(Boolean, () => false));
  return origin;
}

function startGateway(): Promise<string> {
  // Apart from the project's own dependencies, since it is large and has an install script.
  const folder = join(import.meta.dirname, "../out/peers");
  execFileSync("npm", ["install", "--silent", "--ignore-scripts", "--prefix", folder, `${GATEWAY}@${GATEWAY_VERSION}`]);
  const main = join(folder, "node_modules", GATEWAY, "build/start-server.js");
  const preload = `data:text/javascript,${encodeURIComponent(ON_LOOPBACK)}`;
  return startPeer((port) => ["--import", preload, main, `--port=${port}`, "--headless"]);
}

const startHttpProxy = (target: string) =>
  startPeer((port) => [
    "--eval",
    `require("http-proxy")
      .createProxyServer({ target: "${target}", agent: new (require("node:http").Agent)({ keepAlive: true }) })
      .listen(${port}, "127.0.0.1");`,
  ]);

/** The delay that each adds to a call of 2 kB. The relay's cap and pace are on, and too wide to make a call wait. */
export async function benchRelayDelay(): Promise<Row[]> {
  const dispatcher = new Agent();
  try {
    const replyHeaders = { "content-type": "application/json", "x-ratelimit-limit": "100000" };
    const { origin } = await startServer((_, response) => response.writeHead(200, replyHeaders).end(REPLY));
    const relay = await startRelay(origin, { args: ["--cap", "serpex=1000000/day", "--pace"] });
    const timer = (url: string, more = {}) => {
      const headers = { authorization: "Bearer sk_bench", "content-type": "application/json", ...more };
      return async () => {
        const start = performance.now();
        const { statusCode, body } = await request(url, { method: "POST", headers, body: BODY, dispatcher });
        const text = await body.text();
        if (statusCode !== 200) throw new Error(`${url} answered ${statusCode}: ${text}`);
        return performance.now() - start;
      };
    };
    const toUpstream = { "x-portkey-provider": "openai", "x-portkey-custom-host": `${origin}/v1` };
    const timers = {
      direct: timer(`${origin}/api/search`),
      ours: timer(`${relay.origin}/serpex/api/search`),
      proxy: timer(`${await startHttpProxy(origin)}/api/search`),
      gateway: timer(`${await startGateway()}/v1/chat/completions`, toUpstream),
    };
    // Node's compiler needs many calls to warm up.
    await interleave(ROUNDS, timers);
    const ms = await interleave(ROUNDS, timers);
    const read = (await relay.calls()).filter(({ costBasis }) => costBasis === "reported").length;
    if (read !== 2 * (ROUNDS + 1)) throw new Error(`Only ${read} costs were read.`);
    const [ours = [], proxy = [], gateway = []] = [ms.ours, ms.proxy, ms.gateway].map((each) => added(each, ms.direct));
    return [
      {
        measure: "Relay: delay added at 2 kB, with a cap and pacing",
        ours: spread(ours),
        beside: `${GATEWAY}: ${spread(gateway)}; http-proxy: ${spread(proxy)}; direct: ${spread(ms.direct)}`,
        target: "a third of the first, and twice the second",
        met: median(ours) <= Math.min(median(gateway) / 3, 2 * median(proxy)),
      },
    ];
  } finally {
    await dispatcher.destroy();
    await cleanUp();
  }
}
