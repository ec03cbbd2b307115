import * as v from "valibot";
import type { Restored } from "../engine/changes/restore";
import type { Definition } from "../providers/definition";
import { ALERT_KINDS } from "../records/settings";
import type { Report } from "./report";

const message = <Type extends string, Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), ...entries });

const account = v.string();
/** A number, or text as the user typed it. */
const Figure = v.union([v.number(), v.string()]);
/** Null or blank text clears it; absent leaves it. */
const OptionalFigure = v.optional(v.nullable(Figure));
const format = v.picklist(["csv", "backup"]);

export const MessageSchema = v.variant("type", [
  message("report", {}),
  /** Without `yearly`, the way of paying stays as it was. With `corrected`, the last choice was a slip. */
  message("set-plan", {
    account,
    plan: v.string(),
    yearly: v.optional(v.boolean()),
    corrected: v.optional(v.boolean()),
  }),
  /** It replaces one that was typed in the last five minutes. */
  message("set-balance", { account, credits: Figure }),
  /** `balance` is the id of one of the account's `typedBalances`. */
  message("remove-balance", { account, balance: v.string() }),
  /** With `account`, that account's own addresses go with the key. */
  message("track", { provider: v.string(), key: v.string(), account: v.optional(account) }),
  /** Gives a key its card, and switches its preset on. It is tracked if the API gives a balance, and otherwise not sent. */
  message("add-key", { provider: v.string(), key: v.string() }),
  message("untrack", { keyId: v.string() }),
  /** `automatic` is for opening the popup: it honours backoff, and waits for a rate slot. */
  message("refresh", { automatic: v.optional(v.boolean()) }),
  message("update-account", {
    account,
    name: v.nullish(v.string()),
    hidden: v.optional(v.boolean()),
    muted: v.optional(v.boolean()),
    /** 0 ends a snooze. */
    snoozeMinutes: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(525_600))),
    keepNextKey: v.optional(v.boolean()),
    stopAtBudget: v.optional(v.boolean()),
    /** Lifts the stop for the rest of the day, or with false puts it back. */
    resumeToday: v.optional(v.boolean()),
    usdPer1000: OptionalFigure,
    dailyBudget: OptionalFigure,
    lowBalanceCredits: OptionalFigure,
  }),
  message("merge", { account, into: account }),
  message("undo-merge", { keyId: v.string() }),
  /** The two do not share a balance. */
  message("keep-apart", { account, other: account }),
  message("delete-account", { account }),
  message("update-settings", {
    paused: v.optional(v.boolean()),
    readEveryMinutes: v.optional(Figure),
    alertsOff: v.optional(v.array(v.picklist(ALERT_KINDS))),
  }),
  message("ignore-site", { site: v.string(), ignored: v.boolean() }),
  /** For a preset, or for a definition that was removed or came from a relay. */
  message("enable-provider", { provider: v.string() }),
  /** `definition` is an object, or the text of a file. */
  message("add-provider", { definition: v.unknown() }),
  message("edit-provider", { definition: v.unknown() }),
  message("remove-provider", { provider: v.string() }),
  message("definition", { provider: v.string() }),
  /** `account` is the one whose key the server at that address uses. */
  message("add-address", { provider: v.string(), base: v.string(), account: v.optional(account) }),
  message("remove-address", { base: v.string() }),
  message("erase", {}),
  message("dismiss-set-aside", {}),
  message("test-notification", {}),
  message("export", { format }),
  /** `settings` defaults to true only where there are no accounts. */
  message("restore", { text: v.string(), settings: v.optional(v.boolean()) }),
  /** These two pass the file as a `Blob` through the database, which has no cap on size. */
  message("export-file", { format }),
  message("restore-file", { fileId: v.string(), settings: v.optional(v.boolean()) }),
  message("pair", { link: v.string() }),
  message("unpair", {}),
]);

export type Message = v.InferOutput<typeof MessageSchema>;
export type MessageType = Message["type"];
export type MessageOf<Type extends MessageType> = Extract<Message, { type: Type }>;

interface Replies {
  report: Report;
  /** The account that the key belongs to. */
  track: { account: string };
  "add-key": { account: string };
  definition: { definition: Definition };
  export: { text: string };
  "export-file": { fileId: string };
  restore: Restored;
  "restore-file": Restored;
}

/** Ties each message to its reply, for the sender and the handler alike. */
export type ReplyTo<Type extends MessageType> = Type extends keyof Replies ? Replies[Type] : { ok: true };

export interface Failure {
  error: string;
}
