import { chmodSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { OLD_NODES } from "../../../sandbox/other-nodes";
import { PYTHON, program, SCOUT_SEARCH, useOwnNetwork } from "./own-network";

const world = useOwnNetwork();
const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
const CAP = ["--max-credits", "4"];

function script(name, text) {
  chmodSync(world.file(name, text), 0o700);
  return join(world.home, name);
}

/** Each variable, with a value whose effect the program prints, and a client that nothing but the glue catches. */
const RUNTIMES = {
  NODE_OPTIONS: ["--require=./own.cjs", "own.cjs", "console.log('own')", `node ${program("client.js")} fetch`],
  PYTHONPATH: ["lib", "lib/sitecustomize.py", "print('own')", `python3 ${program("client.py")} aiohttp`],
  RUBYOPT: ["-r./own.rb", "own.rb", "puts 'own'", `ruby ${program("client.rb")} Net::HTTP`],
};

const JOBS = {
  "a Makefile": (setting, call) => ["make", "-s", "-f", world.file("Makefile", `export ${setting}\nall:\n\t${call}`)],
  "an npm script": (setting, call) => {
    world.file("package.json", JSON.stringify({ scripts: { job: `${setting} ${call}` } }));
    return ["npm", "run", "--silent", "--no-update-notifier", "job"];
  },
  "a sourced file": (setting, call) => ["bash", "-c", `. ${world.file("env.sh", `export ${setting}`)}; ${call}`],
  "a shell within Python": (setting, call) => [
    ...["env", "python3", "-c", "import os, sys; os.system(sys.argv[1])"],
    `${setting} ${call}`,
  ],
  "a shell within Ruby": (setting, call) => ["env", "ruby", "-e", "system(ARGV[0])", `${setting} ${call}`],
};

test.each(Object.keys(JOBS).flatMap((job) => Object.keys(RUNTIMES).map((variable) => [job, variable])))(
  "%s that replaces %s is counted exactly, and keeps its own value",
  async (job, variable) => {
    const account = world.sandbox.scout.createAccount();
    const [value, file, text, client] = RUNTIMES[variable];
    world.file(file, text);
    const call = `${client} ${account.key} ${Array(6).fill(SCOUT_SEARCH).join(" ")}`;
    const { lines, stderr } = await world.run(JOBS[job](`${variable}=${value}`, call), { options: CAP, env: { PATH } });
    expect([lines, account.books.spent], stderr).toEqual([["own", "200", "200", "200", "200", "402", "402"], 4]);
    expect(stderr).toMatch(/^quota-watch: Scout: 4 calls, 4 credits/);
  },
);

test.each([
  [
    "in Python",
    `#!${PYTHON}\nimport os, sys\nos.environ["PYTHONPATH"] = "tracer:" + os.environ["PYTHONPATH"]\nos.execl("${PYTHON}", *sys.argv[1:])`,
  ],
  ["in the shell", '#!/bin/sh\nPYTHONPATH="tracer:$PYTHONPATH" exec "$@"'],
])("Python behind a tracing launcher %s is counted, and the launcher's own start-up file runs", async (_, text) => {
  const account = world.sandbox.scout.createAccount();
  world.file("tracer/sitecustomize.py", "import ssl; print('traced')");
  const client = ["python3", program("client.py"), "aiohttp", account.key, SCOUT_SEARCH];
  const { lines, stderr } = await world.run([script("trace", text), ...client]);
  expect([lines, stderr]).toEqual([["traced", "200"], expect.stringContaining("Scout: 1 call")]);
});

test("the glue is named once, and first, however a job adds to its variable", async () => {
  const adding = 'NODE_OPTIONS="--no-warnings $NODE_OPTIONS"';
  const { stdout } = await world.run(["sh", "-c", `${adding} node -p process.env.NODE_OPTIONS`], { env: { PATH } });
  expect(stdout).toMatch(/^--require "[^"]+" --no-warnings\n$/);
});

test("a launcher's path that a job has saved runs the same program after the run, whatever the PATH", async () => {
  script("venv/python3", '#!/bin/sh\necho "of the venv: $1$PYTHONPATH"');
  const env = { PATH: `${world.home}/venv:/usr/bin:/bin` };
  const saved = (await world.run(["sh", "-c", "command -v python3"], { env })).stdout.trim();
  expect(saved).toContain("launchers");
  await world.run(["true"]);
  await world.ask("stop");
  expect((await world.alone([saved, "a  b"])).stdout).toBe("of the venv: a  b\n");
});

test("a launcher makes no missing program seem present, and follows a PATH that the job changes", async () => {
  const python = script("old/python", "#!/bin/sh\necho old");
  script("new/python", "#!/bin/sh\necho new");
  const env = { PATH: `${dirname(python)}:/usr/bin:/bin` };
  const job = `for name in pypy python2 python; do command -v $name >/dev/null && echo has $name; done; python
    PATH=$(echo "$PATH" | sed s,/old:,/new:,); python
    python3 -c 'import subprocess; subprocess.run("command -v python || echo none", shell=True, env={"PATH": "/none"})'`;
  const alone = await world.alone(["sh", "-c", job], env);
  expect(alone.lines.slice(-4)).toEqual(["has python", "old", "new", "none"]);
  expect((await world.run(["sh", "-c", job], { env })).lines).toEqual(alone.lines);
  rmSync(python);
  expect((await world.run(["sh", "-c", job], { env })).stdout).not.toContain("has python\n");
});

test("a version manager's shim that looks for the system's program finds it", async () => {
  const shim = `#!/bin/sh\n[ $((DEPTH)) -lt 5 ] || exit 9
    DEPTH=$((DEPTH + 1)) exec "$(PATH=$(echo "$PATH" | sed "s,$HOME/shims:,,") command -v python3)" "$@"`;
  const env = { PATH: `${dirname(script("shims/python3", shim))}:/usr/bin:/bin` };
  for (const job of [["python3"], ["env", "python3"]]) {
    expect(await world.run([...job, "-c", "print(1)"], { env })).toMatchObject({ status: 0, stdout: "1\n" });
  }
});

test("a launcher hands on arguments, unusual variables and the status, and reads no start-up file", async () => {
  const env = { PATH, "odd-name": "kept", BASH_ENV: world.file("start.sh", "echo started") };
  const code = "console.log(process.env['odd-name'], process.env.PATH, process.argv.slice(1)); process.exitCode = 7";
  const job = ["env", "node", "-e", code, "a b", "", "*"];
  const options = ["--quiet", "--data", "it's $odd"];
  expect(await world.run(job, { env, options })).toEqual(await world.alone(job, env));
  await world.ask("stop", "--data", "it's $odd");
});

test.each(OLD_NODES)("Node $version starts, and from 12 on is counted", async ({ version, paths }) => {
  const account = world.sandbox.scout.createAccount();
  const { headers, body } = account.request();
  const options = JSON.stringify({ method: "POST", headers });
  const code = `require("https").request("${SCOUT_SEARCH}", ${options}, (reply) => console.log(reply.resume().statusCode)).end('${body}')`;
  const { stdout, stderr } = await world.run([paths.find(existsSync), "-e", code]);
  expect([stdout, stderr.includes("Scout: 1 call")], stderr).toEqual(["200\n", version >= 12]);
});
