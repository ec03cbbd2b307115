import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 50;

/** Polls until `read` gives something. `what` completes "Timed out waiting for …". */
export async function waitFor<Value>(
  what: string,
  read: () => Promise<Value | undefined | false> | Value | undefined | false,
  timeoutMs = 30_000,
): Promise<Value> {
  const deadline = Date.now() + timeoutMs;
  while (Date.now() < deadline) {
    const value = await read();
    if (value !== undefined && value !== false) return value;
    await sleep(POLL_MS);
  }
  throw new Error(`Timed out waiting for ${what}.`);
}
