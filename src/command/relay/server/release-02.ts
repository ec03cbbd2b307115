import { readFileSync } from "node:fs";
import type { IncomingMessage, Server } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { parseJson } from "../../../core/providers/fields";
import { UserError } from "../../../core/utilities/errors";
import { NO_CHANGES, type RelayOptions } from "../control/control";
import { isSecret } from "../control/secrets";
import { claimFolder } from "../data-folder/folder-lock";
import { readLines } from "../data-folder/journal-line";
import { RunningRelay } from "../finding/running-relay";
import { listen } from "../network/http-server";
import { type Actions, olderCommand } from "./control-endpoint";

// Taking over from a relay of release 0.2 without failing a call of the jobs that it was serving.

const LONGEST_WAIT_MS = 30_000;
const QUIET_MS = 15;
const LONG_IDLE_MS = 1_000;
const PORT_TRIES = 2_000;

function linesUnderWay(folder: string): unknown[] {
  try {
    return readLines(readFileSync(join(folder, "under-way.jsonl"), "utf8"), 0, Number.MAX_VALUE);
  } catch {
    return [];
  }
}

/**
 * That relay cuts off the calls in flight as it stops. So it is stopped just after one has ended and no other has begun,
 * when the next is furthest away, or else once it has long been idle.
 */
async function quietMoment(folder: string): Promise<void> {
  const startedAt = Date.now();
  const countAtFirst = linesUnderWay(folder).length;
  for (let countBefore = -1; Date.now() < startedAt + LONGEST_WAIT_MS; await sleep(QUIET_MS)) {
    const lines = linesUnderWay(folder);
    const ended = new Set(lines);
    const isIdle = lines.every((line) => typeof line === "string" || ended.has(Object(line).id));
    const isBestMoment = lines.length !== countAtFirst || Date.now() > startedAt + LONG_IDLE_MS;
    if (isIdle && isBestMoment && lines.length === countBefore) return;
    countBefore = lines.length;
  }
  throw new UserError(
    `The relay of ${folder} is of an older release, and too busy to hand over. Try again once its jobs have ended, or end it with quota-watch stop.`,
  );
}

/** Stops it, and takes its port at once. Requests wait there until this relay serves. */
export async function takeOverFromRelease02(folder: string, server: Server): Promise<void> {
  const claim = await claimFolder(folder);
  if ("lock" in claim) return claim.lock.release();
  const relay = new RunningRelay(folder, claim.holder);
  if (relay.version) return;
  await quietMoment(folder);
  await relay.askAnything("stop", null).catch(() => {});
  for (let tries = 0; tries < PORT_TRIES && !server.listening; tries++) {
    await listen(server, relay.port).catch(() => sleep(1));
  }
  await relay.ended();
}

/** Such a run sends each call to the relay's own port, with this header. */
export const RUN_HEADER = "x-quota-watch-run";

const TagSchema = v.object({
  token: v.string(),
  id: v.string(),
  name: v.string(),
  maxCredits: v.optional(v.number()),
  proxy: v.optional(v.string()),
});

export function runOfRelease02({ headers }: IncomingMessage, token: string) {
  const header = headers[RUN_HEADER];
  const tag = typeof header === "string" && parseJson(Buffer.from(header, "base64url").toString());
  return v.is(TagSchema, tag) && isSecret(tag.token, token) ? tag : undefined;
}

/** Only a run that is under way already asks for the very port that the last relay had. Any other is told to update. */
export function actionsForRelease02(port: () => number, hasTakenOver: boolean): Actions {
  return {
    async join(asked: RelayOptions) {
      if (!hasTakenOver || asked.port !== port()) throw olderCommand();
      return { ...asked, ...NO_CHANGES };
    },
    "end-run": () => Promise.reject(new Error("Quota Watch was updated during this run. See quota-watch report.")),
  };
}
