import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { listen } from "../../sandbox/servers/listen";
import { asJson, curl, fetching, library, useCommand } from "./support/made-up-hosts";
import { cleanUps, startServer } from "./support/relay-process";

const world = useCommand();
const NODE = process.execPath;

/** An HTTPS server on loopback, with a certificate for `host` that nothing trusts yet. */
async function startTlsServer(host, listener) {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 2, value: host }] }];
  const { private: key, cert } = await generate([{ name: "commonName", value: host }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  const { port, close } = await listen(createServer({ key, cert }, listener));
  cleanUps.push(close);
  return { port, certificateFile: world.file("own.pem", cert) };
}

/** A user's proxy, which leads every tunnel to one port on loopback. */
async function startOwnProxy(port) {
  const { server, origin } = await startServer();
  const tunnels = [];
  server.on("connect", ({ url, headers }, socket) => {
    tunnels.push([url, headers["proxy-authorization"]]);
    const onward = connect(port, "127.0.0.1");
    for (const side of [socket, onward]) side.on("error", () => {});
    cleanUps.push(() => socket.destroy());
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  return { origin, tunnels };
}

test("Node's clients, a worker, a child and curl are counted with no change, under the script's name", async () => {
  const accounts = ["scout", "webscrape", "serpex"].map((provider) => world.sandbox[provider].createAccount());
  const requests = () => asJson(accounts.map((account) => account.request()));
  const script = world.file(
    "job.mjs",
    `import { execFileSync } from "node:child_process";
    import { once } from "node:events";
    import https from "node:https";
    import { Worker } from "node:worker_threads";
    import axios from ${library("axios")};
    import { request } from ${library("undici")};
    for (const each of ${requests()}) await (await fetch(each.url, each)).json();
    for (const each of ${requests()}) await once((await once(https.request(each.url, each).end(each.body), "response"))[0].resume(), "end");
    for (const { url, ...each } of ${requests()}) await (await request(url, each)).body.json();
    for (const each of ${requests()}) await axios({ ...each, data: each.body });
    const sending = (all) => "(async () => { for (const each of " + JSON.stringify(all) + ") await (await fetch(each.url, each)).json() })()";
    await once(new Worker(sending(${requests()}), { eval: true }), "exit");
    execFileSync(process.execPath, ["-e", sending(${requests()})]);
    for (const [, ...args] of ${JSON.stringify(accounts.map((account) => curl(account.request())))}) execFileSync("curl", args);`,
  );
  const { status, stdout, stderr } = await world.run([NODE, script, "--key", accounts[0].key], {
    options: ["--plan", "scout=free"],
  });
  expect([status, stdout, accounts.map(({ books }) => books.calls)], stderr).toEqual([0, "", [7, 7, 7]]);
  expect(stderr).toMatch(
    /Scout: 7 calls, 7 credits, 0 throttled.*at most 1,493 left.*webscrape.ai: 7 calls.*Serpex: 7 calls/s,
  );
  expect(stderr).toContain(": 993 left");
  await world.expectBooks(...accounts);

  await world.ask("stop");
  await world.expectBooks(...accounts);
  const files = readdirSync(world.data, { recursive: true }).map((name) => join(world.data, name));
  const kept = files
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, "latin1"))
    .join();
  expect(kept).toContain('"site":"job.mjs"');
  for (const secret of ["PRIVATE KEY", "example.com", ...accounts.map(({ key }) => key)])
    expect(kept).not.toContain(secret);
  expect(files.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
});

test("arguments, streams and the exit status are the command's own, and it says when no call was seen", async () => {
  const echo =
    "process.stdout.write(JSON.stringify(process.argv.slice(1))); process.stdin.pipe(process.stdout); process.exitCode = 7";
  const running = world.startRun([NODE, "-e", echo, "--", "--help", "a b", "$HOME", ""]);
  running.child.stdin.end("ünput");
  expect(await running.ended).toEqual({
    status: 7,
    stdout: '["--help","a b","$HOME",""]ünput',
    stderr: "quota-watch: No call to a watched provider was seen.\n",
  });
  expect(await world.ask("run", NODE, "--version")).toMatchObject({ status: 0, stdout: `${process.version}\n` });
  expect(await world.run(["no-such-program"])).toEqual({
    status: 127,
    stdout: "",
    stderr: 'quota-watch: There is no command "no-such-program".\n',
  });
});

test("runs that start together share one relay, and one goes on after the other ends or the relay is killed", async () => {
  const account = world.sandbox.webscrape.createAccount();
  const onEachLine = `for await (const _ of process.stdin) console.log((await fetch(request.url, request).catch(() => ({}))).status)`;
  const [first, second] = [1, 2].map(() =>
    world.startRun([NODE, "--input-type=module", "-e", `const request = ${asJson(account.request())}; ${onEachLine}`]),
  );
  async function callBy({ child }) {
    child.stdin.write("\n");
    return (await once(child.stdout, "data"))[0].trim();
  }
  expect(await Promise.all([first, second].map(callBy))).toEqual(["200", "200"]);
  first.child.stdin.end();
  expect((await first.ended).stderr).toContain("1 call, 1 credit");
  expect(await callBy(second)).toBe("200");

  const link = (await world.ask("link")).stdout;
  await world.status();
  process.kill(JSON.parse(readFileSync(join(world.data, "running.json"), "utf8")).pid, "SIGKILL");
  await expect.poll(async () => (await world.status()).running, { timeout: 20_000 }).toBe(false);
  expect(await callBy(second)).toBe("200");
  second.child.stdin.end();
  expect((await second.ended).stderr).toContain("3 calls, 3 credits");
  expect([(await world.ask("link")).stdout, account.books.calls]).toEqual([link, 4]);
  expect(link).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#[\w-]+\n$/);
  await world.expectBooks(account);
});

test("a run takes the relay's options, and is refused one that differs, or a port in use", async () => {
  const busy = await startServer();
  const refusal = (words) => ({ status: 1, stdout: "", stderr: expect.stringMatching(words) });
  const sayHello = ["--", NODE, "-p", "'hello'"];
  expect(await world.ask("run", "--port", String(busy.port), ...sayHello)).toEqual(refusal(/already in use/));
  await world.run([NODE, "-v"]);
  for (const option of [
    ["--port", "1"],
    ["--upstream", "scout=http://127.0.0.1:1"],
  ]) {
    expect(await world.ask("run", ...option, ...sayHello)).toEqual(refusal(`with another ${option[0]}`));
  }
  const account = world.sandbox.scout.createAccount();
  await world.ask("run", "--plan", "scout=Builder", "--name", "Nightly", "--", ...curl(account.request()));
  await world.ask("stop");
  expect(await world.status()).toMatchObject({ running: false, accounts: [{ plan: "builder", calls: 1 }] });
});

test("a job's cost in the summary is what its polls showed", async () => {
  const account = world.sandbox.scout.createAccount();
  world.sandbox.scout.script(
    { json: { task_id: "T", status: "running", credits: 1 } },
    { json: { task_id: "T", status: "completed", credits: 6 } },
  );
  expect((await world.run(fetching(account.request("/task", {}), account.request("/tasks/T")))).stderr).toContain(
    "2 calls, 6 credits",
  );
});

test("other hosts pass unread by way of the user's proxy and certificates, and the tunnel takes a secret", async () => {
  const other = await startTlsServer("other.test", (_, response) => response.end("unread"));
  const proxy = await startOwnProxy(other.port);
  const account = world.sandbox.serpex.createAccount();
  const env = {
    https_proxy: proxy.origin.replace("//", "//me:p%40ss@"),
    NO_PROXY: "intranet.test,.serpex.test",
    CURL_CA_BUNDLE: other.certificateFile,
    NODE_OPTIONS: "--title=mine",
  };
  const script = `curl -sS https://other.test/; node -p process.title; echo "$NO_PROXY"
    curl -s -w '%{http_connect}' -x "\${HTTPS_PROXY#*@}" https://other.test/; "$@" >/dev/null`;
  const { stdout } = await world.run(["sh", "-c", script, "sh", ...curl(account.request())], { env });
  expect(stdout).toBe("unreadmine\nintranet.test\n407");
  expect(proxy.tunnels).toEqual([["other.test:443", `Basic ${btoa("me:p@ss")}`]]);
  await world.expectBooks(account);
});

test("a client that sends the whole address to the proxy is counted too", async () => {
  const account = world.sandbox.serpex.createAccount();
  const script = `const { url, body, headers } = ${asJson(account.request())}, proxy = new URL(process.argv[1]);
    headers["proxy-authorization"] = "Basic " + btoa(proxy.username + ":" + proxy.password);
    http.request(proxy.origin, { method: "POST", path: url, headers }, (reply) => reply.resume()).end(body);`;
  await world.run(["sh", "-c", '"$@" "$HTTPS_PROXY"', "sh", NODE, "-e", script]);
  await world.expectBooks(account);
});

test("the provider's certificate is still verified", async () => {
  let calls = 0;
  const provider = await startTlsServer("api.serpex.test", (_, response) => response.end(`call ${++calls}`));
  const proxy = await startOwnProxy(provider.port);
  const ask = (env) =>
    world.run(["curl", "-s", "https://api.serpex.test/api/usage"], {
      upstreams: {},
      env: { HTTPS_PROXY: proxy.origin, ...env },
    });
  expect((await ask({})).stdout).toMatch(/no reply from Serpex.*SELF_SIGNED/);
  await world.ask("stop");
  expect((await ask({ NODE_EXTRA_CA_CERTS: provider.certificateFile })).stdout).toBe("call 1");
});

test("each run has an authority of its own, constrained to the watched hosts", async () => {
  const print = () => world.run(["sh", "-c", 'cat "$NODE_EXTRA_CA_CERTS"'], { env: { NODE_EXTRA_CA_CERTS: "" } });
  const [{ stdout: first }, { stdout: second }] = await Promise.all([print(), print()]);
  expect([first === second, first.includes("PRIVATE")]).toEqual([false, false]);
  const criticalNameConstraints = "0603551d1e0101ff";
  const { raw, ca } = new X509Certificate(first);
  expect([ca, raw.toString("hex")]).toEqual([true, expect.stringContaining(criticalNameConstraints)]);
  expect(raw.toString("latin1").match(/([a-z]+\.)+test/g)).toEqual([
    ...["core.usescout.test", "api.webscrape.test", "api.serpex.test"],
    ...["api.firecrawl.test", "api.tavily.test", "serpapi.test", "app.scrapingbee.test"],
  ]);
});

test.runIf(process.platform === "linux")(
  "the background relay has none of the first job's secrets or options",
  async () => {
    const env = { SCOUT_API_KEY: "sk_hush", NODE_OPTIONS: "--title=hush", TZ: "Asia/Tokyo" };
    expect(await world.run([NODE, "-p", "process.title"], { env })).toMatchObject({ status: 0, stdout: "hush\n" });
    const { pid } = JSON.parse(readFileSync(join(world.data, "running.json"), "utf8"));
    const kept = readFileSync(`/proc/${pid}/environ`, "utf8");
    expect(kept).toContain("TZ=Asia/Tokyo");
    expect(kept).not.toContain("hush");
  },
);

test("a command that cannot be caught is told so before it starts, with the base URL to give it", async () => {
  const java = world.file("java", "#!/bin/sh\necho started >&2");
  chmodSync(java, 0o700);
  const { stderr } = await world.run(["env", "A=b", java, "-jar", "job.jar"]);
  const { origin } = new URL((await world.ask("link")).stdout);
  expect(stderr).toMatch(new RegExp(`java cannot be seen.*Scout: ${origin}/scout in place of.*started`, "s"));
});

test("a proxy variable that cannot be used stops no job, and fails only the calls that need it", async () => {
  const script = "console.log(await (await fetch('https://api.serpex.test/api/usage')).text())";
  const { status, stdout } = await world.run([NODE, "--input-type=module", "-e", script], {
    upstreams: {},
    env: { HTTPS_PROXY: "ftp://proxy.test" },
  });
  expect([status, stdout]).toEqual([0, expect.stringContaining("HTTPS_PROXY must name an HTTP or SOCKS proxy")]);
});

test("the summary says when a provider could not be reached", async () => {
  const request = world.sandbox.serpex.createAccount().request();
  const file = world.file("summary.json", "");
  const { stderr } = await world.run(fetching(request), {
    upstreams: { serpex: "http://127.0.0.1:1" },
    options: ["--summary", file],
  });
  expect(JSON.parse(readFileSync(file, "utf8")).unreached).toEqual(["Serpex could not be reached (ECONNREFUSED)"]);
  expect(stderr).toBe(
    "quota-watch: Serpex could not be reached (ECONNREFUSED), so those calls got a 502 from the relay.\n",
  );
});
