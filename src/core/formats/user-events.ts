import type { Event } from "../engine/changes/events";
import type { Said } from "../records/key";
import { UserError } from "../utilities/errors";
import { localDayStart, MINUTE_MS } from "../utilities/time";
import type { MessageOf } from "./messages";
import { parseFigure } from "./parse-figure";
import { parseBase, parseDefinition, parseSite } from "./parse-pasted";

const MAX_NAME_LENGTH = 60;
const MINUTES_IN_DAY = 1_440;
const FIGURE_KINDS = { usdPer1000: "money", dailyBudget: "credits", lowBalanceCredits: "credits" } as const;

/** The messages that are no more than an event for the engine. */
export type EventMessage = MessageOf<
  | "set-plan"
  | "set-balance"
  | "remove-balance"
  | "update-account"
  | "merge"
  | "undo-merge"
  | "keep-apart"
  | "delete-account"
  | "update-settings"
  | "ignore-site"
  | "dismiss-set-aside"
  | "enable-provider"
  | "add-provider"
  | "edit-provider"
  | "remove-provider"
  | "add-address"
  | "remove-address"
  | "erase"
>;

function accountChanges(message: MessageOf<"update-account">, now: number): Said {
  const changes: Said = {};
  for (const name of ["hidden", "muted", "keepNextKey", "stopAtBudget"] as const) {
    if (message[name] !== undefined) changes[name] = message[name];
  }
  for (const name of ["usdPer1000", "dailyBudget", "lowBalanceCredits"] as const) {
    const given = message[name];
    if (given === undefined) continue;
    changes[name] = given === null || String(given).trim() === "" ? undefined : parseFigure(given, FIGURE_KINDS[name]);
  }
  if (message.name !== undefined) changes.name = message.name?.trim().replace(/\s+/g, " ") || undefined;
  if ((changes.name?.length ?? 0) > MAX_NAME_LENGTH) {
    throw new UserError(`A name can have at most ${MAX_NAME_LENGTH} characters.`);
  }
  if (message.snoozeMinutes !== undefined) {
    changes.snoozedUntil = message.snoozeMinutes && now + message.snoozeMinutes * MINUTE_MS;
  }
  // A new budget or switch is a newer word than an earlier resuming.
  if (message.resumeToday !== undefined || "dailyBudget" in changes || "stopAtBudget" in changes) {
    changes.resumedUntil = message.resumeToday ? localDayStart(now, 1) : undefined;
  }
  return changes;
}

function settingsChanges({ paused, alertsOff, readEveryMinutes: typed }: MessageOf<"update-settings">) {
  const readEveryMinutes = typed === undefined ? undefined : parseFigure(typed);
  if (readEveryMinutes !== undefined && (readEveryMinutes < 1 || readEveryMinutes > MINUTES_IN_DAY)) {
    throw new UserError(`Choose between 1 and ${MINUTES_IN_DAY} minutes.`);
  }
  return {
    ...(paused !== undefined && { paused }),
    ...(alertsOff && { alertsOff: [...new Set(alertsOff)] }),
    ...(readEveryMinutes && { readEveryMinutes }),
  };
}

/** Reads what the user typed. All of it is read before anything changes, so one bad field loses nothing. */
export function eventOf(message: EventMessage, now: number): Event {
  switch (message.type) {
    case "set-balance":
      return { ...message, credits: parseFigure(message.credits) };
    case "update-account":
      return { type: message.type, account: message.account, changes: accountChanges(message, now) };
    case "update-settings":
      return { type: message.type, changes: settingsChanges(message) };
    case "ignore-site":
      return { ...message, site: parseSite(message.site) };
    case "add-provider":
    case "edit-provider":
      return {
        type: "add-provider",
        addition: parseDefinition(message.definition),
        isEdit: message.type === "edit-provider",
      };
    case "add-address":
    case "remove-address":
      return { ...message, base: parseBase(message.base) };
    default:
      return message;
  }
}
