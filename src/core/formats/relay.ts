import * as v from "valibot";
import { GuardStateSchema, SharedPlanSchema } from "../records/relay-guard";
import { Amount, Text } from "../records/scalars";
import { REFUSED_WORDS } from "../words/refusal";

/**
 * The extension asks `GET /journal?protocol=V&after=CURSOR&journal=ID&waitMs=N`, with `Authorization: Bearer CODE`.
 *
 * - The relay gives the entries numbered above `after`, oldest first, at most a page of them. If `journal` is not its
 *   own id, it ignores `after` and answers at once with no calls and a cursor of 0, which tells the asker its id.
 * - With none to give, it holds the request for up to `waitMs`, and answers as soon as a call ends.
 * - Each page has the state of the relay's guard. With `guard=REVISION`, another state is answered at once too.
 * - A wrong code gets 401. Another version of the protocol gets only the relay's own, as `{ protocol }`.
 */
export const JOURNAL_PATH = "/journal";
export const JOURNAL_PAGE_SIZE = 1_000;

/** Raise it when one side would misread the other. A side that names none speaks 1. */
export const RELAY_PROTOCOL = 1;

export const VersionedSchema = v.object({ protocol: v.optional(Amount, 1) });

/** Undefined if the two sides can talk. */
export function whichToUpdate({ relay, extension }: { relay: number; extension: number }): string | undefined {
  if (relay === extension) return undefined;
  const older =
    relay < extension
      ? "The quota-watch command is older than the extension. Update quota-watch and start it again"
      : "The extension is older than the quota-watch command. Update the extension";
  return `${older}. Your scripts' calls are kept until then.`;
}

export const ZoneSchema = v.pipe(
  Text,
  v.check((timeZone) => {
    try {
      return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
    } catch {
      return false;
    }
  }),
);

/** When and how a shared plan was chosen. */
export const PlanChoiceSchema = v.omit(SharedPlanSchema, ["provider", "plan"]);

export const JournalPageSchema = v.object({
  /** Stays the same for one data folder. */
  journal: Text,
  /** The number of the last entry that this page covers, damaged ones included; `after`, if it covers none. */
  cursor: Amount,
  more: v.boolean(),
  /** `Call` records, whose ids are unique across journals. Each is checked alone, so a bad one spoils no other. */
  calls: v.array(v.unknown()),
  /** The presets, by id, and the definitions that those calls need. */
  providers: v.optional(v.array(v.unknown())),
  /** When the oldest call began that is still under way, and so on no page yet. */
  underWaySince: v.optional(Amount),
  /** Calls up to then may be on no page, as when a team's server has dropped them. */
  missingUntil: v.optional(Amount),
  guard: v.fallback(v.optional(GuardStateSchema), undefined),
});
export type JournalPage = v.InferOutput<typeof JournalPageSchema>;

/** The extension sends `PUT /budgets` with the same code, whenever they change. Each replaces the last from its profile. */
export const BUDGETS_PATH = "/budgets";

/** An account's daily budget, at which calls are to stop. */
export const BudgetSchema = v.object({
  provider: Text,
  keyIds: v.array(Text),
  credits: Amount,
  /** What was spent on this local date other than through the relay. */
  date: Text,
  spentBesides: Amount,
  resumedUntil: Amount,
  /** The browser's time zone, which its date is in. */
  zone: v.optional(ZoneSchema),
});

export const BudgetsSchema = v.object({
  source: Text,
  budgets: v.array(BudgetSchema),
  plans: v.optional(v.array(SharedPlanSchema)),
  /** The providers whose accounts have come to be on different plans, so that the one told before is not that of all. */
  withdrawnPlans: v.optional(v.array(Text)),
});
export type Budgets = v.InferOutput<typeof BudgetsSchema>;

/** How a refusal by the guard is told from a provider's: by this header, and by the words that its message begins with. */
export const REFUSED_HEADER = "x-quota-watch-refused";
export const isGuardsWord = (field: unknown) => String(field).startsWith(REFUSED_WORDS);

/** Marks the page that a pairing link opens, so that the extension can offer to pair. */
export const PAIRING_PAGE_HEADER = "x-quota-watch-relay";

export const DEFAULT_RELAY_PORT = 47_821;

/** A script may name itself in this request header. The name becomes the call's `site`. */
export const SCRIPT_NAME_HEADER = "x-quota-watch-name";
export const MAX_SCRIPT_NAME_LENGTH = 60;
const UNNAMED_SCRIPTS = "scripts";

export const scriptNameOf = (given: string) =>
  [...given.replace(/\p{C}/gu, "")].slice(0, MAX_SCRIPT_NAME_LENGTH).join("").trim() || UNNAMED_SCRIPTS;
