import * as v from "valibot";
import { CallSchema } from "../records/call";
import type { JournalPage } from "../relay-protocol";
import { isIgnored } from "../settings";
import type { Ledger } from "./ledger";

const RelayedCallSchema = v.omit(CallSchema, [
  "signedInKeyId",
  "awaiting",
  "book",
  "incidentId",
  "jobKeys",
  "jobGrewAt",
  "charge",
]);

/** Books a page of a relay's journal and moves the cursor, as one change. A call that is here already is passed over. */
export async function takeJournalPage(ledger: Ledger, { journal, cursor, calls }: JournalPage): Promise<void> {
  const { journalCursors, settings } = ledger.profile;
  if (cursor <= (journalCursors[journal] ?? 0)) return;
  const sound = calls.flatMap((call) => {
    const { success, output } = v.safeParse(RelayedCallSchema, call);
    return success && !isIgnored(settings, output.site ?? "") ? output : [];
  });
  const distinct = [...new Map(sound.map((call) => [call.id, call])).values()];
  const known = await Promise.all(distinct.map(({ id }) => ledger.calls.get(id)));
  for (const [index, call] of distinct.entries()) if (!known[index]) await ledger.record({ ...call, journal });
  ledger.saveProfile({ journalCursors: { ...journalCursors, [journal]: cursor } });
}
