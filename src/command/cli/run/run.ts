import { randomUUID } from "node:crypto";
import { closeSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { isatty } from "node:tty";
import type { Shipped } from "../../../core/providers/added";
import { codeOf, messageOf, UserError } from "../../../core/utilities/errors";
import { type Asked, type RunTag, withOuterRuns } from "../../relay/control/control";
import { OptionError } from "../../relay/control/option-error";
import { logRun } from "../../relay/data-folder/run-log";
import { cappedProvidersOf, isInTeam, settingsIn } from "../../relay/data-folder/saved-settings";
import { savedProviders } from "../arguments/options";
import { nestingOf } from "../common/nesting";
import { type Ending, runChild } from "./child";
import { usersOwn } from "./environment";
import { nameOf } from "./job-name";
import { keyVariablesIn, withKeysFrom } from "./keys";
import { say } from "./say";
import { currentJournalFile, hasBadNews, sawNoCall, whatWasSeen } from "./seen";
import { summaryJson, summaryLines } from "./summary";
import { standInAdvice, warningsFor } from "./uncatchable";
import { type KeyOptions, startWatch, type Watch } from "./watch";

/** `EX_TEMPFAIL`, by which a scheduler may try again later. */
const CAPPED_STATUS = 75;
const NOT_STARTED_STATUS = 1;

interface Job extends KeyOptions {
  command: string[];
  name?: string;
  ownCaps: Pick<RunTag, "maxCredits" | "maxPer" | "caps">;
  /** To be asked once the relay is up. */
  capWarnings(): Promise<string[]>;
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
function mayBeCapped({ options }: Asked, tag: RunTag): boolean {
  const hasOwnCap = withOuterRuns(tag).some(({ maxCredits, caps }) => maxCredits !== undefined || caps);
  return hasOwnCap || cappedProvidersOf(settingsIn(options.dataFolder)).length > 0 || isInTeam(options);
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
  const { command, summaryFile, dotenv } = job;
  const { dataFolder } = asked.options;
  const id = randomUUID();
  const name = job.name ?? nameOf(command);
  const nesting = nestingOf(process.env, dataFolder);
  const tag = { id, name, ...job.ownCaps, within: nesting.within };
  const own = usersOwn(process.env);
  const logStart = () => logRun(dataFolder, { id, name, withinId: tag.within?.id, startedAt: Date.now() });
  const logEnd = (exitStatus: number) => logRun(dataFolder, { id, endedAt: Date.now(), exitStatus });
  const start = () => startWatch(shipped, asked, tag, nesting, own, job);
  const watch = await watchIfPossible(start, asked, tag).catch((error) => {
    logStart();
    logEnd(NOT_STARTED_STATUS);
    throw error;
  });
  logStart();
  if (!watch) {
    const env = withKeysFrom(dotenv ?? {}, process.env, savedProviders(shipped, dataFolder));
    const ending = await runChild(command, env);
    logEnd(statusOf(ending));
    if (ending.failure) say(ending.failure);
    if (summaryFile) {
      writeSummary(summaryFile, `${JSON.stringify({ name, providers: [], unwatched: true }, null, 2)}\n`);
    }
    endAs(ending);
  }

  say(...watch.warnings, ...(await job.capWarnings().catch(() => [])), ...warningsFor(command, watch));
  if (dotenv && keyVariablesIn(dotenv, watch.providers).length === 0) {
    say(
      "The file of --keys-from holds no key of a watched provider. It must be UTF-8, with lines of PROVIDER_API_KEY=….",
    );
  }
  const beginning = { id, startedAt: Date.now(), journalFile: currentJournalFile(dataFolder) };
  const [program = "", ...args] = command;
  // The first program has the glue's variables already, and is spared a launcher's shell.
  const ending = await runChild([watch.launchers?.programs.get(program) ?? program, ...args], watch.env);
  logEnd(statusOf(ending));
  const seen = await whatWasSeen(watch, asked.options, beginning).catch((error) => void say(messageOf(error)));
  if (ending.failure) say(ending.failure);
  else if (seen && (!job.isQuiet || hasBadNews(seen))) say(...summaryLines(seen, watch.providers));
  const hasFailed = ending.status !== 0 && !ending.signal;
  if (!ending.failure && (hasFailed || (seen && !job.isQuiet && sawNoCall(seen)))) say(...standInAdvice(watch));
  if (seen && summaryFile) writeSummary(summaryFile, summaryJson(name, seen));
  const wasCapped = seen?.guarded.some(({ refused }) => refused.cap > 0);
  endAs(job.failsOnCap && wasCapped && statusOf(ending) === 0 ? { status: CAPPED_STATUS } : ending);
}
