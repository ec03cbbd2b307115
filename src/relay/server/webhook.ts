import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import type { Alert } from "../../engine/report/alerts";
import type { AccountReport } from "../../engine/report/report";
import { codeOf } from "../../utilities/errors";
import { dispatcherFor } from "../network/connections";
import { basicAuthorization, proxyFor } from "../network/proxies";

const WAITS_BEFORE_TRIES_MS = [0, 1_000, 3_000, 9_000];
const TIMEOUT_MS = 10_000;

/** Slack would otherwise read `<…>` as a link or a mention. */
const asSlackText = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Discord reads `content`, as Markdown, and takes 2,000 characters. */
const asDiscordText = (text: string) => text.replace(/[\\*_~`|<>[\]#]/g, "\\$&").slice(0, 2_000);

export const textOf = (title: string, message: string) => ({
  text: asSlackText(`${title}: ${message}`),
  mrkdwn: false,
  content: asDiscordText(`${title}: ${message}`),
  allowed_mentions: { parse: [] },
  title,
  message,
});

export function postOf({ kind, title, message, incidentId }: Alert, account: AccountReport) {
  const { id, provider, label, remaining, incidents } = account;
  const incident = incidents.find((each) => each.id === incidentId) ?? null;
  return { ...textOf(title, message), kind, provider, account: label, accountId: id, remaining, incident };
}

/** Gives why the last try failed, in words that leave out the URL, which is a secret. */
export async function post(url: string, body: object): Promise<string | undefined> {
  let failure: string | undefined;
  for (const waitMs of WAITS_BEFORE_TRIES_MS) {
    await sleep(waitMs);
    try {
      const { statusCode, body: reply } = await request(url, {
        method: "POST",
        headers: { "content-type": "application/json", ...basicAuthorization(new URL(url), "authorization") },
        body: JSON.stringify(body),
        dispatcher: dispatcherFor(proxyFor(new URL(url), process.env)),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      await reply.dump();
      if (statusCode < 300) return undefined;
      failure = `status ${statusCode}`;
    } catch (error) {
      failure = error instanceof Error && error.name === "TimeoutError" ? "no answer in time" : codeOf(error);
    }
  }
  return failure;
}
