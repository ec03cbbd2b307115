import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { identityOf } from "../src/command/relay/data-folder/data-folder";
import { journalIn } from "../src/command/relay/data-folder/journal";
import { logRun } from "../src/command/relay/data-folder/run-log";
import { keyIdOf } from "../src/core/metering/key-id";
import { DAY_MS } from "../src/core/utilities/time";
import { startRedis } from "../tests/command/support/redis";
import { COMMAND, cleanUp, cleanUps, temporaryFolder } from "../tests/command/support/relay-process";
import { asRelease, release02 } from "../tests/command/support/releases";
import { growthRows, madeOnce, type Steps } from "./growth-rows";
import type { Row } from "./rows";

/** Ten times this is a full stream of a team, and about a full journal. */
const USUAL_CALLS = 25_000;
const DAYS = 29;
const CALLS_PER_RUN = 100;
const SCRIPTS = 12;
const GROUPINGS = ["script", "endpoint", "key", "day", "month", "machine", "run"];
const PRINT_PEAK_MEMORY =
  'data:text/javascript,process.on("exit", () => console.error("peak kB", process.resourceUsage().maxRSS))';

function folderWithCalls(count: number): string {
  const folder = join(temporaryFolder(), "data");
  mkdirSync(folder);
  const { journalId } = identityOf(folder);
  const journal = journalIn(folder);
  const keyId = keyIdOf("serpex", "sk_bench");
  const firstAt = Date.now() - DAYS * DAY_MS;
  let runId = "";
  for (let index = 0; index < count; index++) {
    const startedAt = Math.floor(firstAt + (index / count) * (DAYS - 0.1) * DAY_MS);
    const site = `job-${Math.floor(index / CALLS_PER_RUN) % SCRIPTS}.py`;
    if (index % CALLS_PER_RUN === 0) {
      runId = randomUUID();
      logRun(folder, { id: runId, name: site, startedAt });
      logRun(folder, { id: runId, endedAt: startedAt + 30_000, exitStatus: 0 });
    }
    journal.append({
      id: randomUUID(),
      provider: "serpex",
      keyId,
      keyHint: "ench",
      site,
      endpoint: "POST /search",
      slots: 1,
      listPrice: 1,
      startedAt,
      endedAt: startedAt + 300,
      status: 200,
      body: "read",
      credits: 1,
      costBasis: "reported",
      journal: journalId,
      runIds: [runId],
    });
  }
  journal.close();
  return folder;
}

function perform(command: string, folder: string, name: string, ...args: string[]) {
  const start = performance.now();
  const all = ["--import", PRINT_PEAK_MEMORY, command, name, "--data", folder, ...args];
  const { status, stdout, stderr } = spawnSync(process.execPath, all, { encoding: "utf8", maxBuffer: 1e9 });
  if (status !== 0) throw new Error(`${name} failed: ${stderr}`);
  return { ms: performance.now() - start, stdout, peakMb: Number(/peak kB (\d+)/.exec(stderr)?.[1]) / 1024 };
}

/** A report that left calls out would be quick too. */
function reportOn(folder: string, count: number, ...options: string[]) {
  const done = perform(COMMAND, folder, "report", "--since", "31d", "--json", ...options);
  const calls = JSON.parse(done.stdout).rows.reduce((total, row) => total + row.calls, 0);
  if (calls !== count) throw new Error(`The report has ${calls} of ${count} calls.`);
  return done;
}

/** A folder whose figures release 0.2 has worked out. */
const folderOf02 = madeOnce((scale) => {
  const folder = folderWithCalls(USUAL_CALLS * scale);
  perform(release02(), folder, "status");
  return folder;
});

function copyOfFolder(scale: number): string {
  const copy = join(temporaryFolder(), "data");
  cpSync(folderOf02(scale), copy, { recursive: true });
  return copy;
}

const commands: Steps = async (scale) => {
  const count = USUAL_CALLS * scale;
  const folder = copyOfFolder(scale);
  const joining = join(temporaryFolder(), "data");
  const newer = asRelease("9.0.0");
  const redis = await startRedis();
  const stop = () => [folder, joining].map((each) => perform(newer, each, "stop"));
  cleanUps.push(stop);

  const opening = perform(COMMAND, folder, "status");
  const figures: Record<string, number> = {
    "status, first on a folder of release 0.2": opening.ms,
    "… its peak memory, in MB": opening.peakMb,
    set: perform(COMMAND, folder, "set", "--cap", "serpex=1000000/day", "--price", "serpex=0.80").ms,
  };
  for (const by of GROUPINGS) {
    const { ms, peakMb } = reportOn(folder, count, "--by", by);
    Object.assign(figures, { [`report --by ${by}`]: ms, [`… by ${by}, its peak memory, in MB`]: peakMb });
  }
  const table = perform(COMMAND, folder, "report", "--since", "31d", "--by", "run");
  Object.assign(figures, { "report --by run, as a table": table.ms, "… that one's peak memory, in MB": table.peakMb });

  perform(COMMAND, folder, "set", "--team", redis.url);
  // As a run ends, its machine hands in all the calls that it has yet to share.
  figures["Share them with a new team"] = perform(COMMAND, folder, "run", "--", "true").ms;
  figures["Join that team"] = perform(COMMAND, joining, "set", "--team", redis.url).ms;
  figures["… and report at once"] = reportOn(joining, count).ms;
  figures["Hand over to a newer release"] = perform(newer, folder, "status").ms;
  stop();
  await redis.stop();
  return figures;
};

/** Each command's whole time, on a folder with 25,000 calls over 29 days, and on one with 250,000. */
export const benchCommandGrowth = (): Promise<Row[]> => growthRows(commands).finally(cleanUp);
