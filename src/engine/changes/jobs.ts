import { groupBy, highest, isSame } from "../../basics/lists";
import type { Call, Job, Sighting } from "../records/call";
import { isSuccess } from "../records/outcome";
import type { Store } from "../records/store";

/** A shorter id could be a count within one account, so it names a job only together with its key. */
const UNIQUE_ID_LENGTH = 16;

/** Of the replies that said the same, only the first and the last date anything. */
function tellingSightings(sightings: Sighting[]): Sighting[] {
  const inOrder = (a: Sighting, b: Sighting) =>
    a.to - b.to || (a.credits ?? 0) - (b.credits ?? 0) || Number(!a.pending) - Number(!b.pending);
  const alike = groupBy(
    sightings.sort(inOrder),
    ({ credits, estimated, pending }) => `${credits} ${!estimated} ${!pending}`,
  );
  const kept = [...alike.values()].flatMap(([first, ...rest]) => [
    first,
    ...rest.slice(-1).filter(({ to }) => to > first.to),
  ]);
  // Polls can cross, and one that was under way as the job ended does not start it again.
  const ended = kept.filter(({ pending }) => !pending);
  return kept
    .filter(({ pending, from, to }) => !pending || !ended.some((end) => from <= end.to && to >= end.to))
    .sort(inOrder);
}

/** A reply gives the whole cost so far, so the highest stands; a reported one before any estimate. */
function withSightings(start: Call, sightings: Sighting[]): Call {
  const job = start.job && { ...start.job, sightings };
  const reported = highest(sightings, ({ credits, estimated }) => (estimated ? undefined : credits));
  const credits = reported >= 0 ? reported : highest(sightings, (sighting) => sighting.credits);
  if (credits < 0) return { ...start, job };
  return { ...start, job, credits, costBasis: reported >= 0 ? "reported" : "price-list" };
}

/**
 * A job's cost stays with the call that started it; polls only say what it has come to. Gives that start, if this call has
 * told something of it. The result is the same in whatever order the start and the polls come.
 */
export async function followJob(store: Store, call: Call): Promise<Call | undefined> {
  const { job, keyId, provider, startedAt, endedAt = startedAt } = call;
  if (!job?.ids.length || !isSuccess(call.status) || call.body !== "read") return undefined;
  const ownIds = job.ids.map((id) => `${id.length < UNIQUE_ID_LENGTH ? keyId : provider}:${job.kind}:${id}`);
  const isStart = job.role === "start";
  const found = (await Promise.all(ownIds.map((id) => store.get("jobs", id)))).filter(
    (known): known is Job => known !== undefined && !(isStart && (known.startId ?? call.id) !== call.id),
  );

  const { credits, estimated, pending } = job;
  const own = job.sightings ?? [{ from: startedAt, to: endedAt, credits, estimated, pending }];
  const sightings = tellingSightings([...found.flatMap((known) => known.sightings), ...own]);
  const ids = [...new Set([...found.flatMap((known) => known.ids), ...ownIds])];
  const startId = isStart ? call.id : found.find((known) => known.startId)?.startId;
  const start = isStart ? call : startId === undefined ? undefined : await store.get("calls", startId);
  for (const id of ids)
    store.put("jobs", { id, ids, keyId: start?.keyId ?? keyId, seenAt: endedAt, startId, sightings });
  return start && (isStart || !isSame(start.job?.sightings, sightings)) ? withSightings(start, sightings) : undefined;
}
