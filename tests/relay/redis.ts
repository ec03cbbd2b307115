import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createClient } from "redis";
import { waitFor } from "../../sandbox/browser/wait-for";
import { listen } from "../../sandbox/servers/listen";
import { cleanUps, temporaryFolder } from "./relay-process";

export async function freePort() {
  const { port, close } = await listen(createServer());
  await close();
  return port;
}

/** Debian's server, which keeps nothing on disk. */
export async function startRedis(port = undefined, ...options) {
  port ??= await freePort();
  const args = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--requirepass", "hush/hush", ...options];
  const child = spawn("redis-server", args.map(String), { cwd: temporaryFolder(), stdio: "ignore" });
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

/** A way to a port that can be cut as a cable is: nothing passes, and neither side is told. */
export async function startCable(port, delayMs = 0) {
  const cable = { isCut: false, port: 0 };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on("error", () => {}).on("close", () => to.destroy());
      const passOn = (bytes) => (delayMs > 0 ? setTimeout(() => to.write(bytes), delayMs) : to.write(bytes));
      from.on("data", (bytes) => cable.isCut || passOn(bytes));
    }
  });
  const listening = await listen(server);
  cleanUps.push(listening.close);
  cable.port = listening.port;
  return cable;
}
