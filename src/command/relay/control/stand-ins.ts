import { randomBytes } from "node:crypto";
import type { Provider } from "../../../core/providers/provider";
import { keyHintOf } from "../../../core/providers/requests";

/** What a capped job has in place of a key. It is kept in memory alone, and only a relay can swap it back. */
export interface StandIn {
  provider: string;
  standIn: string;
  key: string;
}

/** A run's port answers this itself, with the run's stand-ins, for the commands that are started within it. */
export const STAND_INS_URL = "http://quota-watch.invalid/stand-ins";

const MARK_LENGTH = 8;
/** With the mark, which leaves 64 bits that nobody can guess. */
const LEAST_MADE_UP = 24;
/** As in `sk_live_` and `tvly-dev-`. */
const LEADING_WORDS = /^([a-z]{2,7}[_-]){0,2}/i;

/** By this a stand-in names its run. */
export const markOf = (runId: string) => runId.slice(0, MARK_LENGTH);

/** It has the key's prefix, length, case and hyphens, which an SDK may check, and the ending by which people know the key. */
export function makeStandIn({ id, keyPrefix }: Provider, key: string, runId: string): StandIn {
  const ending = keyHintOf(key);
  const start = key.slice(0, Math.max(keyPrefix.length, LEADING_WORDS.exec(key)?.[0].length ?? 0));
  const secret = key.slice(start.length, -ending.length);
  const length = Math.max(secret.length, LEAST_MADE_UP);
  const digits = [...(markOf(runId) + randomBytes(length).toString("hex")).slice(0, length)];
  const madeUp = digits.map((digit, index) => (index >= MARK_LENGTH && secret[index] === "-" ? "-" : digit)).join("");
  const isUpperCase = /^[^a-z]*[A-Z][^a-z]*$/.test(secret);
  // No client has reason to escape any of it, so it looks the same wherever it is sent.
  const standIn = (start + (isUpperCase ? madeUp.toUpperCase() : madeUp) + ending).replace(/[^\w-]/g, "0");
  return { provider: id, standIn, key };
}

/** A key that is no stand-in is given back. */
export const realKeyOf = (given: string, provider: string, standIns: readonly StandIn[]) =>
  standIns.find((each) => each.standIn === given && each.provider === provider)?.key ?? given;
