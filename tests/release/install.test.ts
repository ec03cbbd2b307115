import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, expect, test } from "vitest";
import { description, version } from "../../package.json";
import { BROWSER_NAMES, findOrInstallBrowser } from "../../sandbox/browser/find-browser";
import { launch } from "../../sandbox/browser/launch";
import { builtPath } from "../../sandbox/browser/manifest";
import { call } from "../../sandbox/browser/page-calls";
import { startSandbox } from "../../sandbox/sandbox";
import { ACME_DEFINITION } from "../../sandbox/simulators/acme";
import { APIS } from "../../sandbox/simulators/apis";
import { zipFolder } from "../../scripts/zip";
import { cleanUp, runCommand, startRelay, temporaryFolder } from "../command/support/relay-process";

// Packages come from npm's cache, which installing this project has filled.
const { QUOTA_WATCH_DIST, NODE_ENV, ...inherited } = process.env;
const env = { ...inherited, npm_config_offline: "true", TZ: "America/Los_Angeles" };
const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe", shell: process.platform === "win32" });

const releaseZip = (folder, kind) => readFileSync(join(folder, `dist/release/quota-watch-${version}-${kind}.zip`));
const isSameZip = (bytes, name) => bytes.equals(zipFolder(builtPath(name)));

let clone = "";

beforeAll(() => {
  clone = temporaryFolder();
  const files = run(".", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
  for (const path of files.filter(existsSync)) cpSync(path, join(clone, path));
  run(clone, "git", "init");
  run(clone, "git", "add", ".");
  run(
    clone,
    "git",
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "--no-gpg-sign",
    "-m",
    "Test",
  );
  run(clone, "npm", "run", "package");
});

afterAll(cleanUp);

test.each(BROWSER_NAMES)("the zip for %s is the same from another folder and time zone", async (name) => {
  expect(isSameZip(releaseZip(clone, name), name)).toBe(true);
});

test("the package has what a store asks for, in its sizes", () => {
  const read = (name) => readFileSync(join(clone, "dist/release/store", name));
  const sizeOf = (name) => [16, 20].map((offset) => read(`pictures/${name}.png`).readUInt32BE(offset)).join("×");
  expect(["1-popup", "2-overview", "3-throttle", "tile"].map(sizeOf)).toEqual([
    ...Array(3).fill("1280×800"),
    "440×280",
  ]);
  // Chrome's store takes the summary from the manifest.
  expect(description.length).toBeLessThanOrEqual(132);
  expect(String(read("listing.txt"))).toContain(`SUMMARY\n${description}\n`);
  expect(String(read("privacy.md"))).toContain("Limited Use");
  expect(String(read("reviewer-notes.txt"))).toContain("no account");
});

test("the source archive builds the same add-on", async () => {
  const folder = temporaryFolder();
  for (const [path, bytes] of Object.entries(unzipSync(releaseZip(clone, "source")))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  run(folder, "npm", "ci");
  expect(isSameZip(zipFolder(join(folder, "dist/firefox")), "firefox")).toBe(true);
  expect(run(folder, "npm", "start", "headless")).toContain("webscrape.ai");
});

test("npm link puts the command of a clone on the PATH", () => {
  const prefix = temporaryFolder();
  execFileSync("npm", ["link"], { cwd: clone, env: { ...env, npm_config_prefix: prefix }, stdio: "pipe" });
  expect(run(prefix, join(prefix, "bin/quota-watch"), "--version")).toBe(`${version}\n`);
});

const SOURCES = [
  ["the packed file", () => join(clone, run(clone, "npm", "pack").trim().split("\n").at(-1))],
  ["a git URL", () => `git+${pathToFileURL(clone)}`],
];

async function expectToCapPython(command) {
  const folder = temporaryFolder();
  const sandbox = await startSandbox();
  const account = sandbox.acme.createAccount();
  const { url, headers, body } = account.request();
  writeFileSync(join(folder, "acme.json"), JSON.stringify(ACME_DEFINITION));
  const options = [
    "--provider",
    join(folder, "acme.json"),
    "--upstream",
    `acme=${sandbox.originOf("acme")}`,
    "--port",
    "0",
  ];
  const script = `import http.client as http
for _ in range(5):
    c = http.HTTPSConnection("api.acme.test")
    c.request("POST", "${new URL(url).pathname}", '${body}', ${JSON.stringify(headers)})
    c.getresponse().read()`;
  const ask = (name, ...args) => runCommand([name, "--data", join(folder, "data"), ...args], {}, command).ended;
  const { stderr } = await ask("run", ...options, "--max-credits", "4", "--", "/usr/bin/python3", "-c", script);
  await Promise.all([ask("stop"), sandbox.close()]);
  expect([stderr, account.books.spent]).toEqual([
    expect.stringMatching(/Acme Search: 2 calls, 4 credits.*refused 3 calls/),
    4,
  ]);
}

test("npm install -g of the packed file gives a command that caps a Python script", async () => {
  const prefix = temporaryFolder();
  run(prefix, "npm", "install", "-g", "--prefix", prefix, SOURCES[0][1]());
  await expectToCapPython(join(prefix, "bin/quota-watch"));
});

test.each(SOURCES)(
  "installed from %s, the command names a working extension and caps a Python script",
  async (_, source) => {
    const project = temporaryFolder();
    writeFileSync(join(project, "package.json"), "{}");
    run(project, "npm", "install", source());
    const name = BROWSER_NAMES.find(findOrInstallBrowser);
    const extensionDir = run(project, "npx", "--no", "quota-watch", "path", name).trim();
    expect(extensionDir).toContain(join("node_modules", "quota-watch", "dist", name));

    const sandbox = await startSandbox();
    const session = await launch(name, sandbox, { extensionDir });
    try {
      const command = join(project, "node_modules/quota-watch/dist/cli/quota-watch.js");
      const relay = await startRelay(sandbox.origins, { command });
      const account = sandbox.scout.createAccount();
      const request = account.request();
      await call(await session.openSite(await sandbox.localSite()), request);
      await fetch(request.url.replace(APIS.scout.origin, `${relay.origin}/scout`), request);
      await session.extension.send({ type: "pair", link: relay.link });
      await expect.poll(() => session.extension.accountOf(account)).toMatchObject({ calls: 2, spent: { reported: 2 } });

      await expectToCapPython(command);
    } finally {
      await session.close();
      await sandbox.close();
    }
  },
);
