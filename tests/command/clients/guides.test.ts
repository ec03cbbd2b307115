import { chmodSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { startRedis } from "../support/redis";
import { COMMAND, cleanUps } from "../support/relay-process";
import { PYTHON, useOwnNetwork } from "./own-network";

const world = useOwnNetwork();
const guide = (name) => readFileSync(new URL(`../../../${name}`, import.meta.url), "utf8");
const blocksOf = (text, language) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs"))].map(([, block]) => block);
/** A time's width moves the columns after it. */
const withoutDates = (text) =>
  text
    .replace(/\d{4}-\d\d(-\d\d)?/g, "DATE")
    .replace(/\d?\d:\d\d(\s[AP]M)?/g, "TIME")
    .replace(/Spent +Calls/, "Spent  Calls")
    .trim();

/** The user of the guides: two scripts, a key, and the command on the PATH. */
function setUp() {
  const account = world.sandbox.serpex.createAccount({ key: "sk_live_8f3a", balance: 5_000 });
  const script = (calls) => `import requests, uuid
session = requests.Session()
for _ in range(${calls}):
    session.get("https://api.serpex.dev/api/search", params={"q": uuid.uuid4().hex}, headers={"authorization": "Bearer ${account.key}"})`;
  for (const name of ["job.py", "shop/job.py"]) world.file(name, script(120));
  world.file("prices.py", script(30));
  chmodSync(world.file("bin/quota-watch", `#!/bin/sh\nexec ${process.execPath} ${COMMAND} "$@"`), 0o700);
  const bin = dirname(world.file("bin/python", `#!/bin/sh\nexec ${PYTHON} "$@"`));
  chmodSync(join(bin, "python"), 0o700);
  return { account, bin, env: { PATH: `${bin}:/usr/bin:/bin`, TZ: "Europe/Berlin", SERPEX_API_KEY: account.key } };
}

test.each([
  "README.md",
  "docs/get-started.md",
  "docs/scripts.md",
  "docs/caps.md",
  "docs/cron-and-ci.md",
  "docs/team.md",
])("the commands of %s print what it shows", async (name) => {
  const { env } = setUp();
  env.TEAM_URL = (await startRedis()).url.replace("127.0.0.1", "redis.test");
  cleanUps.push(() => world.ask("stop", "--data", "ci-folder"));
  const steps = blocksOf(guide(name), "console").flatMap((block) => block.split(/^\$ /m).slice(1));
  expect(steps.length).toBeGreaterThan(0);
  for (const step of steps) {
    const [command, ...shown] = step.split("\n");
    const { stdout } = await world.alone(["sh", "-c", `exec 2>&1; ${command}`], env);
    expect(withoutDates(stdout), command).toBe(withoutDates(shown.join("\n")));
  }
});

test("the cron recipe works with no more than cron's own environment, and prints nothing", async () => {
  const { account, bin } = setUp();
  const [path, entry] = blocksOf(guide("docs/cron-and-ci.md"), "crontab")[0].split("\n");
  const command = entry.split(" ").slice(5).join(" ");
  const ended = await world.alone(["/bin/sh", "-c", command], { PATH: path.replace("PATH=/usr/local/bin", bin) });
  expect(ended).toMatchObject({ status: 0, stdout: "", stderr: "" });
  const { rows } = JSON.parse((await world.ask("report", "--by", "run", "--json")).stdout);
  expect(rows).toMatchObject([{ name: "nightly", credits: account.books.spent, exitStatus: 0 }]);
});
