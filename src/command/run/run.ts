import { randomUUID } from "node:crypto";
import { closeSync, existsSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { isatty } from "node:tty";
import type { Shipped } from "../../providers/added";
import type { Asked, RunTag } from "../../relay/control/control";
import { OptionError } from "../../relay/control/option-error";
import { journalIn } from "../../relay/data-folder/journal";
import { loggedRuns, logRun } from "../../relay/data-folder/run-log";
import { cappedProvidersOf, secretsIn, settingsIn } from "../../relay/data-folder/saved-settings";
import { runTotals } from "../../relay/figures/run-totals";
import { codeOf, messageOf, UserError } from "../../utilities/errors";
import { MINUTE_MS } from "../../utilities/time";
import { savedProviders } from "../arguments/options";
import { type Ending, runChild } from "./child";
import { usersOwn } from "./environment";
import { nameOf } from "./job-name";
import { keyVariablesIn, withKeysFrom } from "./keys";
import { nestingOf } from "./nesting";
import { say } from "./say";
import { type Seen, sawNoCall, summaryJson, summaryLines } from "./summary";
import { standInAdvice, warningsFor } from "./uncatchable";
import { hasOwnCap, type KeyOptions, startWatch, type Watch } from "./watch";

/** `EX_TEMPFAIL`, by which a scheduler may try again later. */
const CAPPED_STATUS = 75;

interface Job extends KeyOptions {
  command: string[];
  name?: string;
  maxCredits?: number;
  isQuiet: boolean;
  summaryFile?: string;
  failsOnCap: boolean;
}

const statusOf = ({ status, signal }: Ending) => (signal ? 128 + constants.signals[signal] : status);

function endAs(ending: Ending): never {
  // As it ends, Node gives a terminal the modes that it found there, which the job or a pager may have changed since.
  for (const descriptor of [0, 1, 2].filter(isatty)) closeSync(descriptor);
  if (ending.signal) process.kill(process.pid, ending.signal);
  // Node ignores some signals, for which a shell's status is the nearest thing.
  process.exit(statusOf(ending));
}

/** A team's caps cannot be known without its relay, so a team counts as one. */
function mayBeCapped({ options, changes }: Asked, tag: RunTag): boolean {
  const saved = cappedProvidersOf(settingsIn(options.dataFolder)).filter((id) => !changes.uncapped.includes(id));
  const team = options.team === undefined ? secretsIn(options.dataFolder).team : options.team;
  return hasOwnCap(tag) || saved.length + changes.caps.length > 0 || Boolean(team);
}

/** Undefined if the relay cannot be had, and the job may do without. */
async function watchIfPossible(start: () => Promise<Watch>, asked: Asked, tag: RunTag): Promise<Watch | undefined> {
  try {
    return await start();
  } catch (error) {
    if (error instanceof OptionError) throw error;
    if (mayBeCapped(asked, tag)) {
      throw new UserError(`The job is under a cap, so it was not started. ${messageOf(error)}`);
    }
    say(`The job runs unwatched. ${messageOf(error)}`);
    return undefined;
  }
}

interface Start {
  id: string;
  startedAt: number;
  journalFile: number;
}

/** A journal that cannot be read is no reason to keep a job from starting. The summary will say so. */
function currentJournalFile(dataFolder: string): number {
  try {
    return journalIn(dataFolder).currentFile;
  } catch {
    return 0;
  }
}

async function whatWasSeen(watch: Watch, dataFolder: string, { id, startedAt, journalFile }: Start): Promise<Seen> {
  const end = existsSync(dataFolder) ? await watch.end().catch((error) => void say(messageOf(error))) : undefined;
  const calls = journalIn(dataFolder).callsFrom(journalFile);
  const totals = await runTotals(calls, ({ runIds }) => (runIds?.includes(id) ? [id] : []));
  // The clock may have been set back a little meanwhile.
  const since = Math.min(startedAt, Date.now()) - MINUTE_MS;
  const guarded = loggedRuns(dataFolder, since).find((run) => run.id === id)?.guarded ?? [];
  return { end, totals, guarded, wasFolderDeleted: watch.wasFolderDeleted() };
}

function writeSummary(file: string, json: string): void {
  try {
    // Opening a stream such as /dev/stdout anew would empty the log that it leads to.
    writeFileSync(file, json, { flag: /^\/(dev|proc)\/(std|fd\/|self\/)/.test(file) ? "a" : "w" });
  } catch (error) {
    say(`The summary cannot be written to ${file} (${codeOf(error)}).`);
  }
}

/** Runs a command with its calls going through the folder's relay, and ends the process as the command ended. */
export async function runJob(shipped: Shipped, asked: Asked, job: Job): Promise<never> {
  const { command, maxCredits, summaryFile, dotenv } = job;
  const { dataFolder } = asked.options;
  const id = randomUUID();
  const name = job.name ?? nameOf(command);
  const nesting = nestingOf(process.env, dataFolder);
  const tag = { id, name, maxCredits, within: nesting.within };
  const own = usersOwn(process.env);
  const watch = await watchIfPossible(() => startWatch(shipped, asked, tag, nesting, own, job), asked, tag);
  if (!watch) {
    const env = withKeysFrom(dotenv ?? {}, process.env, savedProviders(shipped, dataFolder));
    const ending = await runChild(command, env);
    if (ending.failure) say(ending.failure);
    if (summaryFile) {
      writeSummary(summaryFile, `${JSON.stringify({ name, providers: [], unwatched: true }, null, 2)}\n`);
    }
    endAs(ending);
  }

  say(...watch.warnings, ...warningsFor(command, watch));
  if (dotenv && keyVariablesIn(dotenv, watch.providers).length === 0) {
    say(
      "The file of --keys-from holds no key of a watched provider. It must be UTF-8, with lines of PROVIDER_API_KEY=….",
    );
  }
  const start = { id, startedAt: Date.now(), journalFile: currentJournalFile(dataFolder) };
  logRun(dataFolder, { id, name, startedAt: start.startedAt });
  const [program = "", ...args] = command;
  // The first program has the glue's variables already, and is spared a launcher's shell.
  const ending = await runChild([watch.launchers?.programs.get(program) ?? program, ...args], watch.env);
  logRun(dataFolder, { id, endedAt: Date.now(), exitStatus: statusOf(ending) });
  const seen = await whatWasSeen(watch, dataFolder, start).catch((error) => void say(messageOf(error)));
  if (ending.failure) say(ending.failure);
  else if (seen && !job.isQuiet) say(...summaryLines(seen, watch.providers));
  const hasFailed = ending.status !== 0 && !ending.signal;
  if (!ending.failure && (hasFailed || (seen && !job.isQuiet && sawNoCall(seen)))) say(...standInAdvice(watch));
  if (seen && summaryFile) writeSummary(summaryFile, summaryJson(name, seen));
  const wasCapped = seen?.guarded.some(({ refused }) => refused.cap > 0);
  endAs(job.failsOnCap && wasCapped && statusOf(ending) === 0 ? { status: CAPPED_STATUS } : ending);
}
