import browser from "webextension-polyfill";
import { isShown, severityOf } from "../../core/figures/accounts";
import type { Status } from "../../core/figures/figures";
import type { Report } from "../../core/formats/report";
import { providerNameIn } from "../../core/words/account";
import { relayCapWords } from "../../core/words/stop";
import { accountTitle } from "../../core/words/units";

const NAME = "Quota Watch";
const GREY = "#5f6368";
const COLOURS = { ok: GREY, warning: "#9a6700", throttled: "#bc4c00", blocked: "#cf222e" };
/** Colour never carries the meaning alone. Firefox cuts off a fourth letter. */
const TEXTS: Partial<Record<Status["kind"] | Status["level"], string>> = {
  low: "low",
  "running-out": "low",
  overage: "$",
  throttled: "lim",
  blocked: "×",
  stopped: "cap",
};

function badgeOf(report: Report) {
  const { accounts, problems, settings, siteAccess, relayGuard } = report;
  if (settings.paused) return { text: "off", color: GREY, title: `${NAME}: paused` };
  const worst = accounts.find((account) => isShown(account) && severityOf(account) > 0);
  // A cap is on a provider, and says nothing of which account's calls it has refused.
  const cap = relayGuard.caps.find(({ isRefusing }) => isRefusing);
  const isOnlyCapped = worst?.status.kind === "stopped" && !worst.stoppedUntil;
  if (cap && (worst?.status.level !== "blocked" || isOnlyCapped)) {
    const title = `${providerNameIn(report, cap.provider)}: ${relayCapWords(cap).headline}`;
    return { text: "cap", color: COLOURS.blocked, title };
  }
  if (worst) {
    const { kind, level, headline } = worst.status;
    return {
      text: TEXTS[kind] ?? TEXTS[level] ?? "!",
      color: COLOURS[level],
      title: `${accountTitle(worst)}: ${headline}`,
    };
  }
  const fault = problems[0]?.message ?? (siteAccess ? undefined : "Site access is missing, so calls are not seen.");
  return { text: fault ? "?" : "", color: GREY, title: fault ? `${NAME}: ${fault}` : NAME };
}

let shown: string | undefined;

export async function showBadge(report: Report): Promise<void> {
  const badge = badgeOf(report);
  if (JSON.stringify(badge) === shown) return;
  shown = JSON.stringify(badge);
  const { action } = browser;
  await Promise.all([
    action.setBadgeText({ text: badge.text }),
    action.setBadgeBackgroundColor({ color: badge.color }),
    action.setBadgeTextColor({ color: "#ffffff" }),
    action.setTitle({ title: badge.title }),
  ]);
}
