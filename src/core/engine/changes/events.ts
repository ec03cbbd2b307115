import type { Call } from "../../records/call";
import type { Context } from "../../records/context";
import type { Profile } from "../../records/profile";
import { ADDING_EVENTS, learnProviders } from "./adding";
import { countAddressCallsOnce } from "./addresses";
import { closeLastRun } from "./ageing";
import { dropCall, type JournalEntries, takeJournalPage, takePageCall, takeReading } from "./intake";
import { MERGING_EVENTS } from "./merging";
import { handOverBudgets } from "./succession";
import { derive, loadRecent, tidy } from "./upkeep";
import { USER_EVENTS } from "./user";

/** What each type of event does, given its other fields. */
const EVENTS = {
  ...USER_EVENTS,
  ...MERGING_EVENTS,
  ...ADDING_EVENTS,
  async call(context: Context, fields: { call: Call }) {
    await takePageCall(context, fields);
    await countAddressCallsOnce(context);
    handOverBudgets(context, [fields.call]);
  },
  reading: takeReading,
  "never-sent": dropCall,
  async "journal-page"(context: Context, { page }: { page: JournalEntries }) {
    await learnProviders(context, page.providers ?? []);
    const calls = await takeJournalPage(context, page);
    await countAddressCallsOnce(context);
    handOverBudgets(context, calls);
  },
  "update-host": ({ store }: Context, { changes }: { changes: Partial<Profile["host"]> }) =>
    store.changeProfile({ host: { ...store.profile.host, ...changes } }),
  /** For a host that has been off. */
  async started(context: Context) {
    await derive(context);
    await closeLastRun(context);
  },
  /** For any quiet moment. */
  tidy: (context: Context) => tidy(context),
  async erase(context: Context) {
    await context.store.clear();
    await loadRecent(context);
  },
};

type FieldsOf<Effect> = Effect extends (context: Context, fields: infer Fields) => unknown ? Fields : never;
type Effects = typeof EVENTS;

export type Event = { [Type in keyof Effects]: { type: Type } & FieldsOf<Effects[Type]> }[keyof Effects];

export async function applyEvent(context: Context, event: Event): Promise<void> {
  await EVENTS[event.type](context, event as never);
}
