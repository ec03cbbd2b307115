import { hash } from "node:crypto";
import type { Cause } from "../../../core/providers/provider";
import type { Sighting } from "../../../core/records/call";
import { jobIdsOf, sightingOf, sightingsWorthKeeping } from "../../../core/records/job-cost";
import { isBadKey } from "../../../core/records/outcome";
import { getOrMake } from "../../../core/utilities/lists";
import type { JournalCall } from "../control/control";

/** Calls that differ only in their time and their cost. */
export interface Alike extends Pick<JournalCall, "provider" | "keyId" | "site" | "listPrice"> {
  runIds: string[];
  cause?: Cause;
  isUnpriced: boolean;
  isKeyGood: boolean;
  /** Of the job that the call started, or else that it added work to. */
  job?: { ids: string[]; isStart: boolean };
  calls: [mark: number, startedAt: number, credits: number][];
}

export type RunsSighting = Sighting & { runIds: string[] };

/** All that the totals of runs need of some calls, in a twentieth of the journal's bytes. */
export interface Digest {
  groups: Alike[];
  sightings: [jobId: string, RunsSighting[]][];
}

/** As many of a hash's digits as a number holds. A set of these takes a fraction of the memory of the ids. */
const markOf = (id: string) => Number.parseInt(hash("sha1", id).slice(0, 13), 16);

/** In a third of the time that JSON would take. The script's name comes last, since it can be any text. */
function nameOf(alike: Omit<Alike, "calls">): string {
  const { provider, keyId, listPrice, runIds, cause, isUnpriced, isKeyGood, job, site } = alike;
  const outcome = `${cause} ${isUnpriced} ${isKeyGood} ${job && JSON.stringify(job)}`;
  return `${provider} ${keyId} ${listPrice} ${runIds} ${outcome} ${site}`;
}

/** A call can be in the journal twice, first as cut off by a kill and then whole, so the later one stands. */
export function digestOf(journalled: readonly unknown[]): Digest {
  const groups = new Map<string, Alike>();
  const sightings = new Map<string, RunsSighting[]>();
  for (const call of new Map((journalled as JournalCall[]).map((call) => [call.id, call])).values()) {
    const { provider, keyId, site, listPrice, runIds = [] } = call;
    const sighting = sightingOf(call);
    if (sighting) for (const id of jobIdsOf(call)) getOrMake(sightings, id, () => []).push({ ...sighting, runIds });
    const isStart = sighting !== undefined && call.job?.role === "start";
    const alike = {
      provider,
      keyId,
      site,
      listPrice,
      runIds,
      cause: call.refusal?.cause,
      isUnpriced: call.costBasis === "unpriced",
      isKeyGood: !isBadKey(call),
      job: isStart || sighting?.addedPrice ? { ids: jobIdsOf(call), isStart } : undefined,
    };
    const group = getOrMake(groups, nameOf(alike), () => ({ ...alike, calls: [] }));
    group.calls.push([markOf(call.id), call.startedAt, call.credits]);
  }
  return {
    groups: [...groups.values()],
    sightings: [...sightings].map(([id, told]) => [id, sightingsWorthKeeping(told)]),
  };
}
