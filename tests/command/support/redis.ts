import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";
import { waitFor } from "../../../sandbox/browser/wait-for";
import { listen } from "../../../sandbox/servers/listen";
import { keyIdOf } from "../../../src/core/metering/key-id";
import { DAY_MS } from "../../../src/core/utilities/time";
import { cleanUps, runCommand, temporaryFolder } from "./relay-process";

export async function freePort() {
  const { port, close } = await listen(createServer());
  await close();
  return port;
}

/** Debian's server, or the program in `REDIS_SERVER`. It keeps nothing on disk. */
export async function startRedis(port = undefined, ...options) {
  port ??= await freePort();
  const args = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--requirepass", "hush/hush", ...options];
  const child = spawn(process.env.REDIS_SERVER ?? "redis-server", args.map(String), {
    cwd: temporaryFolder(),
    stdio: "ignore",
  });
  const exited = once(child, "exit");
  const stop = () => child.kill("SIGKILL") && exited;
  cleanUps.push(stop);
  const urlAt = (other) => `redis://:hush%2Fhush@127.0.0.1:${other}`;
  async function ask(...command) {
    const client = await createClient({ url: urlAt(port), socket: { reconnectStrategy: false } })
      .on("error", () => {})
      .connect();
    return client.sendCommand(command).finally(() => client.destroy());
  }
  await waitFor("Redis to listen", () => ask("PING").catch(() => false));
  return { port, url: urlAt(port), urlAt, ask, stop };
}

/** A server on which a team has been founded, with no settings, by a machine that is gone. */
export async function startTeam(...options) {
  const redis = await startRedis(undefined, ...options);
  const data = temporaryFolder();
  await runCommand(["set", "--data", data, "--team", redis.url]).ended;
  await runCommand(["stop", "--data", data]).ended;
  return redis;
}

/** Adds calls to a team's history, as if other machines had made them over the last 29 days, 100 to a run. */
export async function addHistory({ url }, count, fieldsOf = (_index: number, _startedAt: number) => ({})) {
  const client = await createClient({ url }).connect();
  const keyId = keyIdOf("serpex", "sk_history");
  const firstAt = Date.now() - 29 * DAY_MS;
  for (let first = 0; first < count; first += 100) {
    const [adding, runIds, journal] = [client.multi(), [randomUUID()], `folder-${(first / 100) % 5}`];
    for (let index = first; index < Math.min(count, first + 100); index++) {
      const startedAt = Math.floor(firstAt + (index / count) * 27 * DAY_MS);
      const call = {
        ...{ id: randomUUID(), provider: "serpex", keyId, keyHint: "tory", site: `job-${(first / 100) % 12}.py` },
        ...{ endpoint: "POST /search", fingerprint: randomUUID().slice(-16), digest: randomUUID().slice(-16) },
        ...{ slots: 1, listPrice: 1, startedAt, endedAt: startedAt + 300, status: 200, body: "read" },
        ...{ credits: 1, costBasis: "reported", journal, runIds, ...fieldsOf(index, startedAt) },
      };
      adding.xAdd("{quota-watch}:calls", "*", { name: call.journal, relay: call.journal, call: JSON.stringify(call) });
    }
    await adding.exec();
  }
  client.destroy();
}

/**
 * A way to a port that can be cut as a cable is: nothing passes, and neither side is told. All of its connections share its
 * `bytesPerSecond` in each direction.
 */
export async function startCable(port, delayMs = 0, bytesPerSecond = Number.POSITIVE_INFINITY) {
  const cable = { isCut: false, port: 0, bytes: 0 };
  const freeAt = [0, 0];
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    for (const [way, [from, to]] of [
      [near, far],
      [far, near],
    ].entries()) {
      let passed = Promise.resolve();
      from.on("error", () => {}).on("close", () => to.destroy());
      from.on("data", (bytes) => {
        if (cable.isCut) return;
        cable.bytes += bytes.length;
        freeAt[way] = Math.max(freeAt[way], performance.now()) + (1_000 * bytes.length) / bytesPerSecond;
        const waitMs = Math.round(freeAt[way] - performance.now()) + delayMs;
        const due = waitMs > 0 && sleep(waitMs);
        passed = passed.then(() => due).then(() => void to.write(bytes));
      });
    }
  });
  const listening = await listen(server);
  cleanUps.push(listening.close);
  cable.port = listening.port;
  return cable;
}
