import { parseFigure } from "../input/parse-figure";
import { parseSite } from "../input/parse-pasted";
import type { MessageOf } from "../messages";
import type { Account } from "../records/account";
import { isIgnored } from "../settings";
import { MINUTE_MS } from "../time";
import { UserError } from "../user-error";
import { requireAccount } from "./account-changes";
import type { Ledger } from "./ledger";
import { noteGap } from "./steady-clock";

const MAX_NAME_LENGTH = 60;
const MAX_IGNORED_SITES = 500;
const MINUTES_IN_DAY = 1_440;
const FIGURE_KINDS = { usdPer1000: "money", dailyBudget: "credits", lowBalanceCredits: "credits" } as const;

/** Everything is read before anything is changed, so one bad field loses nothing. */
export function updateAccount(ledger: Ledger, message: MessageOf<"update-account">): void {
  const account = requireAccount(ledger, message.account);
  const changes: Partial<Account> = {};
  for (const name of ["hidden", "muted", "keepNextKey"] as const) changes[name] = message[name] ?? account[name];
  for (const name of ["usdPer1000", "dailyBudget", "lowBalanceCredits"] as const) {
    const given = message[name];
    if (given === undefined) continue;
    changes[name] = given === null || String(given).trim() === "" ? undefined : parseFigure(given, FIGURE_KINDS[name]);
  }
  if (message.name !== undefined) changes.name = message.name.trim().replace(/\s+/g, " ") || undefined;
  if ((changes.name?.length ?? 0) > MAX_NAME_LENGTH) {
    throw new UserError(`A name can have at most ${MAX_NAME_LENGTH} characters.`);
  }
  if (message.snoozeMinutes !== undefined) changes.snoozedUntil = ledger.now() + message.snoozeMinutes * MINUTE_MS;
  ledger.accounts.save(Object.assign(account, changes));
}

export function updateSettings(ledger: Ledger, message: MessageOf<"update-settings">): void {
  const { profile } = ledger;
  const { paused = profile.settings.paused, alertsOff = profile.settings.alertsOff } = message;
  const readEveryMinutes = parseFigure(message.readEveryMinutes ?? profile.settings.readEveryMinutes);
  if (readEveryMinutes < 1 || readEveryMinutes > MINUTES_IN_DAY) {
    throw new UserError(`Choose between 1 and ${MINUTES_IN_DAY} minutes.`);
  }
  const now = ledger.now();
  if (!paused && profile.pausedAt !== undefined) noteGap(profile, { from: profile.pausedAt, to: now });
  ledger.saveProfile({
    settings: { ...profile.settings, paused, readEveryMinutes, alertsOff: [...new Set(alertsOff)] },
    pausedAt: paused ? (profile.pausedAt ?? now) : undefined,
  });
}

export function ignoreSite(ledger: Ledger, { site: typed, ignored }: MessageOf<"ignore-site">): void {
  const site = parseSite(typed);
  const others = ledger.profile.settings.ignoredSites.filter((other) => other !== site);
  if (ignored && others.length >= MAX_IGNORED_SITES) {
    throw new UserError(`At most ${MAX_IGNORED_SITES} sites can be ignored.`);
  }
  const settings = { ...ledger.profile.settings, ignoredSites: ignored ? [...others, site] : others };
  const tappedOrigins = ledger.profile.tappedOrigins.filter((origin) => !isIgnored(settings, new URL(origin).host));
  ledger.saveProfile({ settings, tappedOrigins });
}
