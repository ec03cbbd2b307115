import { createHash } from "node:crypto";
import {
  chmodSync,
  linkSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  watch,
  writeFileSync,
} from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, UserError } from "../../../core/utilities/errors";
import { highest } from "../../../core/utilities/lists";
import { CONTROL_PATH } from "../control/control";
import { newSecret } from "../control/secrets";
import { LOOPBACK } from "../network/http-server";
import { SYSTEM } from "../system";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, readFile, usingFolder } from "./data-folder";
import { askHolder, type Holder, type LockSocket, listenAsLock, PATIENCE_MS } from "./lock-socket";

/**
 * A folder has one user at a time: a relay, or for a moment a command. The lock is a socket in the folder itself, so that
 * whoever can reach the folder can reach it. A kill leaves its file behind, and two takers that each removed that could
 * both win. So the files are numbered, the highest is the lock, and a taker links its own socket to the next number.
 */

const MAX_TRIES = 300;
const RETRY_MS = 5;
const LONGEST_SOCKET_PATH = 100;

export interface Lock {
  /** `onLost` is called if the folder turns out to have been deleted. */
  announceRelay(onLost: () => void): void;
  /** Callers wait from now on, as they did before it was announced. */
  announceLeaving(): void;
  /** False once the folder has been deleted. */
  isHeld(): boolean;
  release(): void;
}

/** `holder` closes when the relay that holds the folder ends. */
export type Claim = { lock: Lock } | { holder: Socket };

export const busyFolder = (folder: string) =>
  new UserError(`Another relay is using ${folder}. Stop it, or give this one its own --data folder.`);

export const relayOfRelease02 = (folder: string, pid: number) =>
  new UserError(`A relay of release 0.2 is using ${folder}. Once its jobs have ended, stop it with: kill ${pid}`);

export function silentRelay(folder: string): UserError {
  const pid = readFile(folder, "running.json")?.pid ?? "PID";
  return new UserError(
    `The relay of ${folder} (process ${pid}) does not answer. If it is suspended, resume it with kill -CONT ${pid}, or else end it with kill -KILL ${pid}.`,
  );
}

const numbersIn = (locks: string) =>
  readdirSync(locks)
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
const inodeOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/** A socket's path must be short, so a long one is reached through a link. */
async function atShortPath<Result>(locks: string, name: string, task: (path: string) => Promise<Result>) {
  if (Buffer.byteLength(join(locks, name)) <= LONGEST_SOCKET_PATH) return task(join(locks, name));
  const link = `/tmp/quota-watch-${newSecret(6)}`;
  symlinkSync(locks, link);
  return task(join(link, name)).finally(() => rmSync(link));
}

/** False if another taker was first. */
function linkAsLock(locks: string, name: string, number: number): boolean {
  try {
    chmodSync(join(locks, name), OWNER_ONLY_FILE);
    linkSync(join(locks, name), join(locks, String(number)));
    // A slow taker may have been given a number that was tidied away.
    return highest(numbersIn(locks)) === number;
  } catch (error) {
    if (["EEXIST", "ENOENT"].includes(codeOf(error))) return false;
    throw error;
  } finally {
    rmSync(join(locks, name), { force: true });
  }
}

type Taken = LockSocket & { isHeld(): boolean; onChange?(listener: () => void): void };

function watchIfPossible(folder: string, listener: () => void): void {
  try {
    watch(folder, { persistent: false }, listener).on("error", () => {});
  } catch {
    // The system has run out of watches. A relay also looks for itself, each second.
  }
}

async function takeInFolder(folder: string): Promise<Taken | Holder> {
  const locks = join(folder, "lock");
  mkdirSync(locks, { recursive: true, mode: OWNER_ONLY_FOLDER });
  const last = Math.max(0, highest(numbersIn(locks)));
  const holder = last === 0 ? "unowned" : await atShortPath(locks, String(last), askHolder);
  if (holder !== "unowned") return holder;

  const name = `new-${newSecret(6)}`;
  const socket = await atShortPath(locks, name, listenAsLock);
  if (!socket) return "released";
  const wasFirst = linkAsLock(locks, name, last + 1);
  if (!wasFirst) {
    socket.release();
    return "released";
  }
  const file = join(locks, String(last + 1));
  for (const other of readdirSync(locks)) {
    if (other.startsWith("new-") || Number(other) <= last) rmSync(join(locks, other), { force: true });
  }
  const inode = inodeOf(file);
  const isHeld = () => inodeOf(file) === inode;
  function release(): void {
    try {
      // The number must stay. As a plain file it is in no backup's way.
      if (isHeld()) {
        writeFileSync(join(locks, name), "", { mode: OWNER_ONLY_FILE });
        renameSync(join(locks, name), file);
      }
    } catch {
      // A socket that nothing listens on serves as well.
    }
    socket?.release();
  }
  return { announce: socket.announce, isHeld, release, onChange: (listener) => watchIfPossible(locks, listener) };
}

/** For Windows, where a socket cannot lie in a folder. A pipe's name vanishes with its process. */
async function takePipe(folder: string, namespace: string): Promise<Taken | Holder> {
  // Only the system's own call gives one spelling of a path whose case makes no difference.
  const hash = createHash("sha256").update(realpathSync.native(folder)).digest("hex");
  const address = `${namespace}quota-watch-${hash.slice(0, 24)}`;
  const socket = await listenAsLock(address);
  return socket ? { ...socket, isHeld: () => inodeOf(folder) !== undefined } : askHolder(address);
}

function lockOf({ announce, isHeld, release, onChange }: Taken): Lock {
  return {
    isHeld,
    release,
    announceRelay(onLost) {
      function check(): boolean {
        const isStillHeld = isHeld();
        if (!isStillHeld) onLost();
        return isStillHeld;
      }
      announce(check);
      // At once, since another relay can begin in a new folder of the same name, which this one must not write to.
      onChange?.(check);
    },
    announceLeaving: () => announce(),
  };
}

/** Release 0.2 took another lock. Its relay is known by its token, with which a question that has no body gets a 409. */
async function refuseBesideRelease02(folder: string): Promise<void> {
  const running = readFile(folder, "running.json");
  if (!running || running.version) return;
  const reply = await fetch(`http://${LOOPBACK}:${running.port}${CONTROL_PATH}report`, {
    headers: { authorization: `Bearer ${running.token}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => undefined);
  if (reply?.status === 409) throw relayOfRelease02(folder, running.pid);
}

async function take(folder: string): Promise<Lock | Holder> {
  mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
  await refuseBesideRelease02(folder);
  const outcome = await (SYSTEM.pipeNamespace ? takePipe(folder, SYSTEM.pipeNamespace) : takeInFolder(folder));
  return typeof outcome === "object" && "release" in outcome ? lockOf(outcome) : outcome;
}

export function claimFolder(folder: string): Promise<Claim> {
  return usingFolder(folder, async () => {
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const outcome = await take(folder);
      if (outcome === "silent") throw silentRelay(folder);
      if (typeof outcome === "object") return "relay" in outcome ? { holder: outcome.relay } : { lock: outcome };
      await sleep(Math.random() * RETRY_MS);
    }
    throw busyFolder(folder);
  });
}
