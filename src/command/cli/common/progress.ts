import { formatCredits } from "../../../core/words/units";

const EVERY_MS = 300;
const CLEAR_LINE = "\r\u001b[K";

/** In a terminal, shows how many of a team's calls have come while the task runs. */
export async function showingProgress<Result>(task: Promise<Result>, fetched: () => Promise<number>): Promise<Result> {
  if (!process.stderr.isTTY) return task;
  let isDone = false;
  let isShown = false;
  const timer = setInterval(async () => {
    const count = await fetched().catch(() => 0);
    if (isDone || count === 0) return;
    isShown = true;
    process.stderr.write(`${CLEAR_LINE}Fetching the team's calls: ${formatCredits(count)}`);
  }, EVERY_MS);
  return task.finally(() => {
    isDone = true;
    clearInterval(timer);
    if (isShown) process.stderr.write(CLEAR_LINE);
  });
}
