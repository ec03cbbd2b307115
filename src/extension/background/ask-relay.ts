import * as v from "valibot";
import {
  BUDGETS_PATH,
  type Budgets,
  JOURNAL_PATH,
  type JournalPage,
  JournalPageSchema,
  RELAY_PROTOCOL,
  VersionedSchema,
  whichToUpdate,
} from "../../core/formats/relay";
import { parseJson } from "../../core/providers/fields";
import { UserError } from "../../core/utilities/errors";

const ANSWER_TIMEOUT_MS = 10_000;

interface Pairing {
  origin: string;
  code: string;
}

/** Gives the status and the text. */
async function ask({ origin, code }: Pairing, path: string, init: RequestInit, waitMs = 0) {
  const [status, text] = await fetch(origin + path, {
    ...init,
    headers: { authorization: `Bearer ${code}` },
    redirect: "error",
    credentials: "omit",
    cache: "no-store",
    signal: AbortSignal.timeout(waitMs + ANSWER_TIMEOUT_MS),
  })
    .then(async (response) => [response.status, await response.text()] as const)
    .catch(() => {
      throw new UserError("The quota-watch command does not answer. It starts again with your next quota-watch run.");
    });
  if (status === 401) throw new UserError("That link is out of date. Run quota-watch link, and open the new one.");
  return { status, text };
}

export async function sendBudgets(pairing: Pairing, budgets: Budgets): Promise<void> {
  const { status } = await ask(pairing, BUDGETS_PATH, { method: "PUT", body: JSON.stringify(budgets) });
  if (status === 200 || budgets.budgets.length === 0) return;
  const remedy = status === 404 ? "Update quota-watch and start it again" : "See quota-watch status";
  throw new UserError(`The quota-watch command did not take the budget, so scripts are not stopped at it. ${remedy}.`);
}

export async function fetchJournal(
  pairing: Pairing,
  { journal = "", after = 0, waitMs = 0, guard = "" } = {},
): Promise<JournalPage> {
  const query = new URLSearchParams({
    protocol: String(RELAY_PROTOCOL),
    journal,
    after: String(after),
    waitMs: String(waitMs),
    ...(guard && { guard }),
  });
  const { text } = await ask(pairing, `${JOURNAL_PATH}?${query}`, {}, waitMs);
  const page = parseJson(text);
  const versioned = v.safeParse(VersionedSchema, page);
  const update = versioned.success && whichToUpdate({ relay: versioned.output.protocol, extension: RELAY_PROTOCOL });
  if (update) throw new UserError(update);
  const { success, output } = v.safeParse(JournalPageSchema, page);
  if (!success) throw new UserError("Something other than the quota-watch command answers at that address.");
  return output;
}
