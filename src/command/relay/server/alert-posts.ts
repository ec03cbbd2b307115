import { hostname } from "node:os";
import type { Alert } from "../../../core/engine/report/alerts";
import type { AccountReport } from "../../../core/figures/figures";
import type { CapReport } from "../../../core/records/relay-guard";

// What a webhook is sent.

const JOBS_NAMED = 3;

/** Slack would otherwise read `<…>` as a link or a mention. */
const asSlackText = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Discord reads `content`, as Markdown, and takes 2,000 characters. */
const asDiscordText = (text: string) => text.replace(/[\\*_~`|<>[\]#]/g, "\\$&").slice(0, 2_000);

/** `jobs` are the scripts on this machine whose calls have brought the alert about, the latest first. */
function textOf(title: string, message: string, jobs: string[]) {
  const [job = null] = jobs;
  const names = jobs.slice(0, JOBS_NAMED).join(", ") + (jobs.length > JOBS_NAMED ? " and others" : "");
  const text = `${title}: ${message}${job === null ? "" : ` (${names} on ${hostname()})`}`;
  return {
    text: asSlackText(text),
    mrkdwn: false,
    content: asDiscordText(text),
    allowed_mentions: { parse: [] },
    title,
    message,
    job,
    machine: job === null ? null : hostname(),
  };
}

export function postOnAccount({ kind, title, message, incidentId }: Alert, account: AccountReport, jobs: string[]) {
  const { id, provider, label, remaining, incidents } = account;
  const incident = incidents.find((each) => each.id === incidentId) ?? null;
  return { ...textOf(title, message, jobs), kind, provider, account: label, accountId: id, remaining, incident };
}

export function postOnCap(kind: "cap" | "cap-near", title: string, message: string, cap: CapReport, job: string) {
  const { provider, keyIds, keyEnding } = cap;
  const account = keyEnding === undefined ? (keyIds ? "one account" : "all accounts") : `…${keyEnding}`;
  return { ...textOf(title, message, [job]), kind, provider, account, cap };
}

export const testPost = () => ({
  ...textOf("Quota Watch", `This is a test from ${hostname()}. Alerts will arrive here.`, []),
  kind: "test",
  provider: null,
  account: null,
});
