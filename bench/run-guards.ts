import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { serveOwnNetwork } from "../sandbox/own-network";
import { startSandbox } from "../sandbox/sandbox";
import { COMMAND, cleanUp, cleanUps, temporaryFolder } from "../tests/command/support/relay-process";
import { added, interleave, median, type Row, spread } from "./rows";
import { inOwnNetwork, startClient } from "./run-clients";

const ROUNDS = 200;
const CALLS_PER_ROUND = 50;
const STARTS_PER_ROUND = 3;
const MAX_SWAP_MS = 0.05;
const MAX_LAUNCH_MS = 5;

/** For each line, which has a task and a count, this prints the median milliseconds of doing it that often. */
const JOB = `import http.client, json, os, shutil, statistics, subprocess, sys, time, uuid
serpex, tavily = map(http.client.HTTPSConnection, ["api.serpex.dev", "api.tavily.com"])
def post(connection, path, headers, body):
    connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json", **headers})
    reply = connection.getresponse()
    assert reply.read() and reply.status == 200, reply.status
TASKS = {
    "header": lambda: post(serpex, "/api/search", {"authorization": "Bearer " + os.environ["SERPEX_API_KEY"]}, {"q": uuid.uuid4().hex}),
    "body": lambda: post(tavily, "/search", {}, {"api_key": os.environ["TAVILY_API_KEY"], "query": uuid.uuid4().hex}),
    "launcher": lambda: subprocess.run([shutil.which("python3"), "-c", ""], check=True),
    "direct": lambda: subprocess.run([shutil.which(sys.executable), "-c", ""], check=True),
}
assert "launchers" in shutil.which("python3")
def timed(task):
    start = time.perf_counter()
    TASKS[task]()
    return (time.perf_counter() - start) * 1000
for task, count in map(str.split, sys.stdin):
    print(statistics.median(timed(task) for _ in range(int(count))), flush=True)`;

function rowOf(measure: string, ours: number[], baseline: number[], beside: string, targetMs: number): Row {
  const ms = added(ours, baseline);
  return {
    measure,
    ours: spread(ms),
    beside: `${beside}: ${spread(baseline)}`,
    target: `${targetMs} ms`,
    met: median(ms) < targetMs,
  };
}

async function measure(): Promise<Row[]> {
  const [sandbox, home] = [await startSandbox(), temporaryFolder()];
  const network = await serveOwnNetwork(sandbox, home);
  cleanUps.push(sandbox.close, network.close);
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: home,
    NODE_EXTRA_CA_CERTS: network.files.trusted,
    SERPEX_API_KEY: sandbox.serpex.createAccount({ balance: 1e9, payloadBytes: 2_000 }).key,
    TAVILY_API_KEY: sandbox.tavily.createAccount({ balance: 1e9, payloadBytes: 2_000 }).key,
  };
  cleanUps.push(() => execFileSync(process.execPath, [COMMAND, "stop"], { env }));
  const capped = [process.execPath, COMMAND, "run", "--quiet", "--max-credits", "1000000"];
  const job = ["--", "/usr/bin/python3", "-c", JOB];
  const withStandIns = startClient([...capped, ...job], env);
  const withRealKeys = startClient([...capped, "--real-keys", ...job], env);

  const rows: Row[] = [];
  for (const place of ["header", "body"]) {
    // Node's compiler needs many calls to warm up.
    for (const client of [withStandIns, withRealKeys]) await client(place, 1_500);
    const ms = await interleave(ROUNDS, {
      swapped: () => withStandIns(place, CALLS_PER_ROUND),
      real: () => withRealKeys(place, CALLS_PER_ROUND),
    });
    rows.push(rowOf(`run: swapping a stand-in in a call's ${place}`, ms.swapped, ms.real, "--real-keys", MAX_SWAP_MS));
  }
  const ms = await interleave(ROUNDS, {
    launcher: () => withStandIns("launcher", STARTS_PER_ROUND),
    direct: () => withStandIns("direct", STARTS_PER_ROUND),
  });
  return [...rows, rowOf("run: starting Python by a launcher", ms.launcher, ms.direct, "by its path", MAX_LAUNCH_MS)];
}

/** What stand-in keys add to a call, and a launcher to the start of a program. */
export const benchRunGuards = async () => inOwnNetwork(import.meta.filename);

if (process.argv[1] === import.meta.filename) console.log(JSON.stringify(await measure().finally(cleanUp)));
