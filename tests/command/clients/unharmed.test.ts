import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findOrInstallBrowser } from "../../../sandbox/browser/find-browser";
import { library } from "../support/made-up-hosts";
import { cleanUps } from "../support/relay-process";
import { PYTHON, program, SCOUT_SEARCH, startProxy, useOwnNetwork } from "./own-network";

const world = useOwnNetwork();
const NODE = process.execPath;
const OTHER = "https://trusted.test/page";
const PATIENT = { timeout: 20_000 };

const CLIENTS = {
  Python: [PYTHON, program("client.py"), "requests"],
  Ruby: ["ruby", program("client.rb"), "Net::HTTP"],
  Node: [NODE, program("client.js"), "axios"],
  curl: ["sh", program("client.sh"), "curl"],
};
const quoted = (command) => command.map((word) => `'${word}'`).join(" ");

const SHOW_ENVIRONMENT = {
  Python: [PYTHON, "-c", "import json, os; print(json.dumps(dict(os.environ)))"],
  Ruby: ["ruby", "-rjson", "-e", "puts ENV.to_h.to_json"],
  Node: [NODE, "-p", "JSON.stringify(process.env)"],
};

test.each(Object.entries(SHOW_ENVIRONMENT))(
  "%s sees none of the run's proxy or trust variables",
  async (_, command) => {
    const env = { SSL_CERT_FILE: world.files.private, NO_PROXY: "serpex.dev", "odd-name": "kept" };
    const shown = async (running) =>
      Object.entries(JSON.parse((await running).stdout))
        .filter(([name]) => !/^(QUOTA_WATCH_RUN.*|NODE_OPTIONS|PYTHONPATH|RUBYOPT)$/.test(name))
        .map(([name, value]) => [name, name === "PATH" ? value.replace(/^[^:]*\/launchers\/\w+:/, "") : value])
        .sort();
    expect(await shown(world.run(command, { env }))).toEqual(await shown(world.alone(command, env)));
  },
);

const STARTS = {
  "Python's subprocess, bare": (child) => [
    PYTHON,
    "-c",
    "import subprocess, sys; subprocess.run(sys.argv[1:], env={})",
    ...child,
  ],
  "Python's os.system": (child) => [PYTHON, "-c", "import os, sys; os.system(sys.argv[1])", quoted(child)],
  "Python's os.execvp": (child) => [PYTHON, "-c", "import os, sys; os.execvp(sys.argv[1], sys.argv[1:])", ...child],
  "Python's asyncio, bare": (child) => [
    ...[PYTHON, "-c"],
    "import asyncio, sys\nasync def main(): await (await asyncio.create_subprocess_exec(*sys.argv[1:], env={})).wait()\nasyncio.run(main())",
    ...child,
  ],
  "Ruby's system, bare": (child) => ["ruby", "-e", "system(*ARGV, unsetenv_others: true)", ...child],
  "Ruby's backticks": (child) => ["ruby", "-e", "print `#{ARGV[0]}`", quoted(child)],
  "Ruby's backticks, on Kernel": (child) => ["ruby", "-e", "print Kernel.send(:`, ARGV[0])", quoted(child)],
  "Ruby's Open3": (child) => ["ruby", "-ropen3", "-e", "print Open3.capture2(*ARGV).first", ...child],
  "Node's spawn, bare": (child) => [
    NODE,
    "-e",
    "child_process.spawn(process.argv[1], process.argv.slice(2), { env: {}, stdio: 'inherit' })",
    ...child,
  ],
  "Node's execSync, bare": (child) => [
    NODE,
    "-e",
    "child_process.execSync(process.argv[1], { env: {}, stdio: 'inherit' })",
    quoted(child),
  ],
};

test.each(Object.entries(STARTS))("children that are started by %s are watched", async (_, start) => {
  const account = world.sandbox.scout.createAccount();
  const children = Object.values(CLIENTS).map((client) => quoted([...client, account.key, SCOUT_SEARCH]));
  const { lines, stderr } = await world.run(start(["/bin/sh", "-c", children.join(";")]), {
    options: ["--max-credits", "3"],
  });
  expect([lines, account.books.spent], stderr).toEqual([["200", "200", "200", "402"], 3]);
});

const STARTS_WITH_VARIABLE = {
  Python: [
    PYTHON,
    "-c",
    "import os, subprocess, sys; os.environ[sys.argv[1]] = sys.argv[2]; subprocess.run(sys.argv[3:])",
  ],
  Ruby: ["ruby", "-e", "system({ ARGV[0] => ARGV[1] }, *ARGV.drop(2))"],
  Node: [
    ...[NODE, "-e"],
    "const [, name, value, file, ...args] = process.argv; process.env[name] = value; child_process.spawn(file, args, { stdio: 'inherit' })",
  ],
};

test.each(Object.entries(STARTS_WITH_VARIABLE))(
  "a child that %s gives a proxy of its own keeps it",
  async (_, start) => {
    for (const name of ["https_proxy", "HTTPS_PROXY", "ALL_PROXY"]) {
      const proxy = await startProxy("http");
      const { lines } = await world.run([...start, name, proxy.url, ...CLIENTS.curl, "key", OTHER]);
      expect([name, lines, proxy.hosts]).toEqual([name, ["203"], ["trusted.test"]]);
    }
  },
);

const python = (...lines) => [PYTHON, "-c", lines.join("\n")];
const ruby = (script) => ["ruby", "-W0", "-rsocket", "-e", script];

test.each([
  [
    "a pool that maps os.system",
    python("import multiprocessing, os", "print(multiprocessing.Pool(2).map(os.system, ['true', 'false']))"),
  ],
  [
    "a look-up as a class's member",
    python(
      "import pickle, socket",
      "class A: find = pickle.loads(pickle.dumps(socket.gethostbyname))",
      "print(A().find('localhost'))",
    ),
  ],
  [
    "os.putenv and os.unsetenv",
    python(
      "import os, subprocess",
      "os.putenv('A', '1'); os.unsetenv('HOME')",
      "subprocess.run('echo $A$HOME', shell=True); os.system('echo $A$HOME')",
    ),
  ],
  ["ENV as a child's environment", ruby("system(ENV, 'echo $HOME')")],
  [
    "an environment in popen's list",
    ruby("print IO.popen([{ 'A' => '1' }, 'sh', '-c', 'echo $A$HOME', { unsetenv_others: true }]).read"),
  ],
  [
    "a socket and backticks in a Ractor",
    ruby(
      "server = TCPServer.new('127.0.0.1', 0); p Ractor.new(server.addr[1]) { |port| TCPSocket.new('127.0.0.1', port); `echo 1` }.take",
    ),
  ],
  [
    "resolv-replace",
    ruby(
      "require 'resolv-replace'; server = TCPServer.new('127.0.0.1', 0); p TCPSocket.new('127.0.0.1', server.addr[1]).class",
    ),
  ],
  [
    "a stub that is put back",
    ruby("require 'minitest/mock'; IO.stub(:popen, 'x') { print `echo 1` }; print IO.popen('echo 2').read"),
  ],
  [
    "a wrapper round system",
    ruby("module Kernel; alias old system; def system(*args) = p(args) && old(*args); end; system('true')"),
  ],
  [
    "a stand-in for os.environ",
    python(
      "import subprocess, unittest.mock as m",
      "with m.patch('os.environ', {'A': 1}): subprocess.run('echo $HOME', shell=True)",
    ),
  ],
  [
    "a worker's class",
    [NODE, "-p", "new worker_threads.Worker('', { eval: true }).constructor === worker_threads.Worker"],
  ],
])("%s works as it does without run", async (_, command) => {
  const alone = await world.alone(command);
  expect([alone.status, alone.stdout], alone.stderr).toEqual([0, expect.stringMatching(/\S/)]);
  expect(await world.run(command, { options: ["--quiet"] })).toEqual(alone);
});

test.each([
  ["Python", "http", "HTTPS_PROXY"],
  ["Python", "socks5h", "ALL_PROXY"],
  ["Ruby", "http", "http_proxy and https_proxy"],
  ["Node", "http", "HTTPS_PROXY"],
  ["curl", "http", "HTTPS_PROXY"],
  ["curl", "socks5h", "ALL_PROXY"],
])("%s with a %s proxy in %s is capped, and its other calls go by that proxy", async (client, kind, variables) => {
  const [account, proxy] = [world.sandbox.scout.createAccount(), await startProxy(kind)];
  const { lines, stderr } = await world.run([...CLIENTS[client], account.key, SCOUT_SEARCH, SCOUT_SEARCH, OTHER], {
    options: ["--max-credits", "1"],
    env: Object.fromEntries(variables.split(" and ").map((name) => [name, proxy.url])),
  });
  expect([lines, proxy.hosts], stderr).toEqual([
    ["200", "402", "203"],
    ["core.usescout.sh", "trusted.test"],
  ]);
});

test("Python is still capped when a script on the way sets a proxy, replaces PYTHONPATH, or isolates it", async () => {
  const [account, proxy] = [world.sandbox.scout.createAccount(), await startProxy("http")];
  const [python, ...args] = [...CLIENTS.Python, account.key, SCOUT_SEARCH];
  const script = `HTTPS_PROXY=${proxy.url} ${python} "$@" ${OTHER}; PYTHONPATH=. ${python} "$@"; ${python} -I "$@"; ${python} "$@"`;
  const { lines } = await world.run(["sh", "-c", script, "sh", ...args], { options: ["--max-credits", "3"] });
  expect([lines, proxy.hosts]).toEqual([["200", "203", "200", "200", "402"], ["trusted.test"]]);
});

test("the user's own start-up files still run, and one that fails does so as it would have", async () => {
  world.file("lib/sitecustomize.py", "print('own python'); raise ValueError('mine')");
  world.file("setup.cjs", "globalThis.own = 'own node'");
  world.file("setup.rb", "puts 'own ruby'");
  const env = { PYTHONPATH: join(world.home, "lib"), NODE_OPTIONS: "--require ./setup.cjs", RUBYOPT: "-r./setup.rb" };
  const script = `${PYTHON} -c 'import sys; print(sys.path, "ssl" in sys.modules)' 2>&1; ${NODE} -p own; ruby -w -e '' 2>&1
    PYTHONPATH=\${PYTHONPATH%/*} ${PYTHON} -c 'import sitecustomize; print(sitecustomize.__file__)'`;
  const [alone, watched] = [
    await world.alone(["sh", "-c", script], env),
    await world.run(["sh", "-c", script], { env }),
  ];
  expect(watched.stdout).toBe(alone.stdout);
  expect(alone.stdout).toMatch(/own python.*own node\nown ruby\n\/.*python3.*sitecustomize.py/s);
});

test("PHP and wget keep the certificates that their own settings name", async () => {
  const account = world.sandbox.scout.createAccount();
  const env = {
    PHPRC: world.file("php.ini", `curl.cainfo = ${world.files.private}`),
    SYSTEM_WGETRC: world.file("wgetrc", `ca-certificate = ${world.files.private}`),
  };
  for (const client of [
    ["php", program("client.php"), "curl"],
    ["sh", program("client.sh"), "wget"],
  ]) {
    const { lines } = await world.run([...client, account.key, SCOUT_SEARCH, "https://private.test/"], { env });
    expect(lines).toEqual(["200", "203"]);
  }
});

test.each([
  ["chrome", undefined],
  ["chrome", "http"],
  ["firefox", undefined],
  ["firefox", "http"],
])("Puppeteer opens an HTTPS page in %s, with a proxy of kind %s", async (browser, kind) => {
  const proxy = kind && (await startProxy(kind));
  const launch = {
    browser,
    executablePath: findOrInstallBrowser(browser),
    acceptInsecureCerts: true,
    args: browser === "chrome" ? ["--no-sandbox", "--disable-background-networking"] : [],
  };
  const script = `import puppeteer from ${library("puppeteer-core")};
    const browser = await puppeteer.launch(${JSON.stringify(launch)});
    try { console.log((await (await browser.newPage()).goto("${OTHER}", { timeout: 15_000 })).status()); } finally { await browser.close(); }`;
  const { stdout, stderr } = await world.run([NODE, world.file("job.mjs", script)], {
    env: { https_proxy: proxy?.url },
  });
  expect(stdout, stderr).toBe("203\n");
  if (proxy) expect(proxy.hosts).toContain("trusted.test");
});

test("a process that the job leaves behind goes on, however many runs follow, and is still capped", async () => {
  const account = world.sandbox.scout.createAccount();
  const later = Object.values(CLIENTS).map((client) => quoted([...client, account.key, OTHER, SCOUT_SEARCH]));
  const script = `(for i in $(seq 600); do [ -e go ] || sleep 0.1; done; ${later.join(";")}; touch done) >later.txt 2>&1 &`;
  await world.run(["sh", "-c", script], { options: ["--max-credits", "3"] });
  for (let runs = 0; runs < 23; runs++) await world.run(["true"]);
  world.file("go", "");
  await expect.poll(() => existsSync(join(world.home, "done")), PATIENT).toBe(true);
  expect(readFileSync(join(world.home, "later.txt"), "utf8").split("\n").join(" ")).toBe(
    "203 200 203 200 203 200 203 402 ",
  );
  const { lines } = await world.alone(["ls", ".quota-watch/runs"]);
  expect(lines.length).toBeLessThanOrEqual(22);
});

test.each([
  ["the outer cap", "3", "9", []],
  ["the inner cap", "9", "3", []],
  ["the outer cap, with a data folder each", "3", "9", ["--data", "inner", "--port", "0"]],
  ["the inner cap, with a data folder each", "9", "3", ["--data", "inner", "--port", "0"]],
])("a run within a run counts each call once, under %s", async (_, outer, inner, elsewhere) => {
  const account = world.sandbox.scout.createAccount();
  const data = elsewhere.slice(0, 2);
  cleanUps.push(() => world.ask("stop", ...data));
  const clients = Object.values(CLIENTS).map((client) => quoted([...client, account.key, SCOUT_SEARCH]));
  const server = world.wrapped(
    ["sh", "-c", [...clients, quoted([...CLIENTS.curl, "key", OTHER])].join(";")],
    ["--name", "server", "--max-credits", inner, ...elsewhere],
  );
  const agent =
    "import os, subprocess, sys; subprocess.run(sys.argv[1:], env={name: os.environ[name] for name in ['HOME', 'PATH']})";
  const { lines, stderr } = await world.run([PYTHON, "-c", agent, ...server], { options: ["--max-credits", outer] });
  expect([lines, account.books.spent], stderr).toEqual([["200", "200", "200", "402", "203"], 3]);
  expect(stderr.match(/Scout: \d+ calls, \d+ credits/g)).toEqual(Array(2).fill("Scout: 3 calls, 3 credits"));
  for (const folder of [[], data])
    expect((await world.status(...folder)).accounts).toMatchObject([{ calls: 3, incidents: [] }]);
});

test.each([0, 1, 2])(
  "three runs, of which only the middle has another folder, count once under cap %i",
  async (tight) => {
    const account = world.sandbox.scout.createAccount();
    const folders = [[], ["--data", "middle"], []];
    cleanUps.push(() => world.ask("stop", ...folders[1]));
    const command = folders.reduceRight(
      (inner, folder, depth) => world.wrapped(inner, [...folder, "--max-credits", depth === tight ? "3" : "9"]),
      [...CLIENTS.Python, account.key, ...Array(4).fill(SCOUT_SEARCH)],
    );
    const { lines, stderr } = await world.alone(command);
    expect([lines, account.books.spent], stderr).toEqual([["200", "200", "200", "402"], 3]);
    expect(stderr.match(/Scout: \d+ calls, \d+ credits/g)).toEqual(Array(3).fill("Scout: 3 calls, 3 credits"));
    for (const folder of folders) expect((await world.status(...folder)).accounts).toMatchObject([{ calls: 3 }]);
  },
);

test("the job has the descriptors that the run was given, and no others", async () => {
  const job = ["bash", "-c", "echo three >&3; cat <&7; echo eight >&8; cat <&200; ls /proc/$$/fd"];
  const given = (command) => ["bash", "-c", `${quoted(command)} 3>log 7< <(echo seven) 8>&1 200<log`];
  const alone = await world.alone(given(job));
  expect(alone.lines.slice(0, 3)).toEqual(["seven", "eight", "three"]);
  expect((await world.alone(given(world.wrapped(job)))).lines).toEqual(alone.lines);
});

test("the job has both ends of a pipe, as make gives them", async () => {
  const job = world.wrapped(["sh", "-c", "echo token >&4; head -n 1 <&3"]);
  const { lines } = await world.alone([
    ...python("import os, subprocess, sys", "subprocess.run(sys.argv[1:], pass_fds=os.pipe())"),
    ...job,
  ]);
  expect(lines).toEqual(["token"]);
});

test.each([9, 200])("the relay does not keep a lock that its first job held on descriptor %i", async (descriptor) => {
  const script = `(flock ${descriptor}; ${quoted(world.wrapped(["true"]))}) ${descriptor}>lock; flock --wait 5 lock echo free`;
  expect((await world.alone(["bash", "-c", script])).stdout).toBe("free\n");
  expect((await world.status()).running).toBe(true);
});

test("a summary that goes to standard output follows the log that is there", async () => {
  const run = quoted(world.wrapped(["echo", "today"], ["--summary", "/dev/stdout"]));
  const { stdout } = await world.alone(["sh", "-c", `echo yesterday >log; ${run} >>log; cat log`]);
  expect(stdout).toMatch(/^yesterday\ntoday\n\{/);
});

test("the summary names the host for which a client refused the certificate, and a fall that no call explains", async () => {
  const account = world.sandbox.webscrape.createAccount();
  const { url, headers, body } = account.request();
  const curl = `curl --silent --output /dev/null --header 'x-api-key: ${headers["x-api-key"]}' --data '${body}' ${url}`;
  const script = `${curl}; for i in 1 2 3; do ${curl} --noproxy '*'; done; sleep 0.1; ${curl}; curl --silent --cacert private.pem ${SCOUT_SEARCH}`;
  const { stderr } = await world.run(["sh", "-c", script]);
  expect(stderr).toMatch(
    /2 calls, 2 credits.*fell by 3 credits more than the calls seen.*refused this run's certificate for core.usescout.sh/s,
  );
  expect((await world.run(["sh", "-c", curl])).stderr).not.toMatch(/fell|refused/);
});
