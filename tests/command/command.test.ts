import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { version } from "../../package.json";
import { COMMAND, cleanUp, runCommand, startRelay, startServer, temporaryFolder } from "./support/relay-process";

afterEach(cleanUp);
const refusal = (words) => ({ status: 1, stdout: "", stderr: expect.stringMatching(words) });

test("--version and --help", async () => {
  expect(await runCommand(["--version"]).ended).toEqual({ status: 0, stdout: `${version}\n`, stderr: "" });
  expect(await runCommand(["relay", "--help"]).ended).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("--upstream"),
  });
});

test.each(["run", "status", "report", "set", "check", "balance", "relay", "link", "stop", "path"])(
  "%s has a help of its own, with an example",
  async (name) => {
    const { stdout } = await runCommand([name, "--help"]).ended;
    expect(stdout).toMatch(new RegExp(`^Usage: quota-watch ${name} .*Example:\\n  quota-watch ${name}`, "s"));
    expect(stdout).not.toContain("undefined");
  },
);

test("path prints the folder beside the command, which needs no node_modules", () => {
  const dist = realpathSync(temporaryFolder());
  const copy = join(dist, "cli/quota-watch.js");
  cpSync(dirname(COMMAND), dirname(copy), { recursive: true });
  mkdirSync(join(dist, "chrome"));
  writeFileSync(join(dist, "chrome/manifest.json"), "{}");
  const path = (browser) => spawnSync(process.execPath, [copy, "path", browser], { encoding: "utf8" });
  expect(path("chrome")).toMatchObject({ status: 0, stdout: `${join(dist, "chrome")}\n`, stderr: "" });
  expect(path("firefox")).toMatchObject(refusal(/holds no extension/));
});

test.each([
  ["serve", /no command "serve"/],
  ["stauts", /Did you mean status\?/],
  ["set --cap scuot=5/day", /Did you mean scout\?/],
  ["set --cap acme=5/day", /one of scout, .*tavily.* --provider adds others/],
  ["set --provider firecrwal", /Did you mean firecrawl\?/],
  ["set --team http://:secret@redis.test", /^(?!.*secret).*--team takes a URL that begins with redis/s],
  ["set --pace --no-pace", /not both/],
  ["report --by scripts", /Did you mean script\?/],
  ["report --until soon", /--until takes a date or a month/],
  ["report --until 2027-13", /--until takes a date or a month/],
  ["report --since 1d --until 2020-01", /History is kept for 400 days/],
  ["run --max-credits 200/week true", /for a day or a month/],
  ["set --cap serpex:3a=5/day", /last four characters/],
  ["set --price serpex=1,250", /could mean 1250 or 1.25/],
  ["set --price serpex=free", /not a number/],
  ["report --since lately", /7d, 24h, 2027-01-31 or 2027-01/],
  ["report --since 2027-02-30", /7d, 24h, 2027-01-31 or 2027-01/],
  ["report --since 999999999999d", /kept for 400 days/],
  ["balance", /balance takes one of scout/],
  ["path safari", /chrome or firefox/],
  ["relay --prot 1", /--prot/],
  ["relay --port 70000", /0 to 65535/],
  ["status --port 1", /status takes no --port/],
  ["run --nmae a -- true", /--nmae\. Did you mean --name/],
  ["run --", /run takes a command/],
  ["relay --plan scout=gold", /free, builder, scale/],
  ["relay --plan serpex=free", /no plans/],
  ["relay --webhook hooks.example/secret", /^(?!.*secret).*--webhook takes a URL/],
  ["relay --port=", /0 to 65535/],
  ["relay --upstream other=http://127.0.0.1:1", /PROVIDER=ORIGIN/],
  ["relay --upstream scout=http://127.0.0.1:1/v1", /no path/],
  ["relay --upstream scout=ftp://127.0.0.1", /an origin/],
])("%s is refused with the reason", async (line, words) => {
  expect(await runCommand(line.split(" ")).ended).toEqual(refusal(words));
});

test("a port in use, an unusable folder and a damaged code each get a plain error", async () => {
  const { port } = await startServer();
  const folder = temporaryFolder();
  const file = join(folder, "relay.json");
  const start = (data) => runCommand(["relay", "--port", String(port), "--data", data]).ended;
  expect(await start(folder)).toEqual(refusal(/Port \d+ is already in use/));
  expect(await start(file)).toEqual(refusal(/Cannot use the data folder/));
  writeFileSync(file, "{");
  expect(await start(folder)).toEqual(refusal(/is damaged/));
  expect(readFileSync(file, "utf8")).toBe("{");
});

test("it lists the base URLs, and refuses a second relay on its folder", async () => {
  const { origin } = await startServer();
  const relay = await startRelay(origin);
  for (const path of ["/scout", "/webscrape/v1", "/serpex"]) {
    await expect.poll(() => relay.output.stdout).toContain(`${relay.origin}${path}\n`);
  }
  await expect(startRelay(origin, { data: relay.data })).rejects.toThrow(/Another relay is using/);
  expect((await relay.stop("SIGINT")).stderr).toBe("");
});
