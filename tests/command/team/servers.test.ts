import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { listen } from "../../../sandbox/servers/listen";
import { atOnce, PATIENT } from "../support/calls";
import { freePort, startRedis } from "../support/redis";
import { cleanUps } from "../support/relay-process";
import { calls, useTeam } from "../support/team-machines";

const { world, machine, oneJob, setForTeam } = useTeam();

function certificateFor(altName) {
  const extensions = [{ name: "subjectAltName", altNames: [altName] }];
  return generate([{ name: "commonName", value: "Redis" }], { keyType: "ec", algorithm: "sha256", extensions });
}

async function portOf(server) {
  const { port, close } = await listen(server);
  cleanUps.push(close);
  return port;
}

async function expectRefused(url, cause) {
  const stderr = expect.stringMatching(new RegExp(`^(?!.*hush).*${cause}`, "s"));
  expect(await world.ask("set", "--team", url)).toEqual({ status: 1, stdout: "", stderr });
}

test("a wrong URL, password or certificate, and an old server, each get their cause, and nothing is saved", async () => {
  const pems = await certificateFor({ type: 7, ip: "127.0.0.1" });
  const [certificate, key] = [world.file("cert.pem", pems.cert), world.file("key.pem", pems.private)];
  const tlsPort = await freePort();
  const tls = ["--tls-port", tlsPort, "--tls-cert-file", certificate, "--tls-key-file", key];
  const redis = await startRedis(undefined, ...tls, "--tls-auth-clients", "no");
  const old = createServer((socket) =>
    socket.on("error", () => {}).on("data", () => socket.write("-ERR unknown command `HELLO`\r\n")),
  );
  const secure = redis.urlAt(tlsPort).replace("redis:", "rediss:");
  for (const [url, cause] of [
    [redis.urlAt(await freePort()), "refused the connection"],
    [redis.url.replace("hush%2F", ""), "refused the password"],
    [redis.url.replace(/:hush.*@/, ""), "needs a password"],
    [secure, "certificate that is not trusted"],
    [redis.urlAt(tlsPort), "needs rediss://"],
    [redis.urlAt(await portOf(old)), "too old"],
    [`${redis.url}/99`, "has no database with that number"],
    [`${redis.url}/1?db=2`, "names two databases"],
    [`${redis.url}?database=2`, "ends with its port, or with a database's number"],
  ]) {
    await expectRefused(url, cause);
  }
  expect(await oneJob(secure, ["true"])).toMatchObject({ status: 1, stderr: expect.stringContaining("not trusted") });
  expect((await world.ask("set")).stdout).toContain("Nothing is set");
  expect((await world.start(["set", "--team", secure], { NODE_EXTRA_CA_CERTS: certificate }).ended).stdout).toBe(
    "--team  at 127.0.0.1\n",
  );
});

test("a proxy that routes TLS by name is given the name", async () => {
  const redis = await startRedis();
  const { cert, private: key } = await certificateFor({ type: 2, value: "localhost" });
  const proxy = createTlsServer({ cert, key }, (near) => {
    if (near.on("error", () => {}).servername !== "localhost") return near.destroy();
    near.pipe(connect(redis.port, "127.0.0.1").on("error", () => {})).pipe(near);
  });
  const url = redis
    .urlAt(await portOf(proxy))
    .replace("redis:", "rediss:")
    .replace("127.0.0.1", "localhost");
  const env = { NODE_EXTRA_CA_CERTS: world.file("cert.pem", cert) };
  expect(await world.start(["set", "--team", url], env).ended).toMatchObject({ stdout: "--team  at localhost\n" });
});

test("?db=2 is database 2, and a % in a password stands for itself", async () => {
  const redis = await startRedis();
  await redis.ask("ACL", "SETUSER", "team", "on", ">100%sure", "~*", "&*", "+@all");
  await setForTeam(`redis://team:100%sure@127.0.0.1:${redis.port}?db=2`, "--cap", "scout=1/day");
  expect((await redis.ask("INFO", "keyspace")).match(/^db\d+/gm)).toEqual(["db2"]);
  expect((await (await machine(`${redis.url}/2`)).status()).caps).toMatchObject([{ credits: 1 }]);
});

test("a node of a cluster that lacks the team's keys is refused in plain words", async () => {
  const startNode = async () => startRedis(undefined, "--cluster-enabled", "yes", "--cluster-port", await freePort());
  const [owner, other] = [await startNode(), await startNode()];
  await owner.ask("CLUSTER", "ADDSLOTSRANGE", "0", "16383");
  const [, busPort] = /@(\d+)/.exec(await owner.ask("CLUSTER", "NODES"));
  await other.ask("CLUSTER", "MEET", "127.0.0.1", String(owner.port), busPort);
  await expect.poll(() => other.ask("CLUSTER", "INFO"), PATIENT).toContain("cluster_state:ok");
  await expectRefused(other.url, "is a node of a cluster");
  await expectRefused(`${owner.url}/2`, "is a node of a cluster");
});

test("the manual's rights are enough, and a missing one is named", async () => {
  const redis = await startRedis();
  const [, line] = /^ACL SETUSER \S+ on >\S+ (.*)$/m.exec(readFileSync("docs/team.md", "utf8"));
  const allow = (rights) => redis.ask("ACL", "SETUSER", "team", "reset", "resetchannels", "on", ">secret", ...rights);
  const url = `redis://team:secret@127.0.0.1:${redis.port}/1`;
  for (const [missing, cause] of [
    ["&", "the team's channel"],
    ["~", "the team's keys"],
    ["+time", "every command that a team needs"],
  ]) {
    await allow(line.split(" ").filter((right) => !right.startsWith(missing)));
    await expectRefused(url, cause);
  }

  await allow(line.split(" "));
  await redis.ask("ACL", "LOG", "RESET");
  const account = world.sandbox.scout.createAccount();
  await setForTeam(url, "--cap", "scout=5/day", "--pace");
  await oneJob(url, calls(account, 3));
  const relay = await machine(url);
  expect(await atOnce(relay, account, 5)).toEqual({ 200: 2, 402: 3 });
  expect(await relay.status()).toMatchObject({ accounts: [{ calls: 5 }], problems: [] });
  expect(await redis.ask("ACL", "LOG")).toEqual([]);
});
