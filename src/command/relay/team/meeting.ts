import * as v from "valibot";
import { DAY_MS } from "../../../core/utilities/time";
import { COUNTS_KEPT_MS } from "../guard/tally";
import { type Client, scriptOf, TEAM_KEY } from "./connection";
import { type Dated, DatedSchema } from "./dated";
import SOURCE from "./meet.lua?raw";

/** After a team is founded or found to have lost something, the relays that are up have this long to put their counts back. */
export const RESTORING_MS = 2_000;

const runMeeting = scriptOf(SOURCE);

/** Null if the server has no team. Settings and notes come only if they have changed. */
const MeetingSchema = v.nullable(
  v.object({
    now: v.number(),
    epoch: v.string(),
    writes: v.number(),
    hasGoneBack: v.boolean(),
    isNews: v.boolean(),
    mark: v.string(),
    notesMark: v.string(),
    settings: v.optional(DatedSchema),
    notes: v.optional(DatedSchema),
  }),
);

/** What a relay last saw of the server, and what it has to give. */
interface Greeting {
  epoch: string;
  writes: number;
  mark: string;
  notesMark: string;
  settings: Dated;
  notes: Dated;
  /** With this, it founds a team if there is none. */
  newEpoch: string | undefined;
}

export async function meet(client: Client, greeting: Greeting) {
  const times = { restoringMs: RESTORING_MS, keptMs: COUNTS_KEPT_MS, pruneEveryMs: DAY_MS };
  return v.parse(MeetingSchema, await runMeeting(client, [TEAM_KEY], () => ({ ...greeting, ...times })));
}
