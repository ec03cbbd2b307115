import * as v from "valibot";
import { JOURNAL_PATH, type JournalPage, JournalPageSchema } from "../../core/relay-protocol";
import { UserError } from "../../core/user-error";
import { parseJson } from "../../providers/fields";

const ANSWER_TIMEOUT_MS = 10_000;

export interface Pairing {
  origin: string;
  code: string;
}

export async function fetchJournal(
  { origin, code }: Pairing,
  { journal = "", after = 0, waitMs = 0 } = {},
): Promise<JournalPage> {
  const query = new URLSearchParams({ journal, after: String(after), waitMs: String(waitMs) });
  const [status, text] = await fetch(`${origin}${JOURNAL_PATH}?${query}`, {
    headers: { authorization: `Bearer ${code}` },
    redirect: "error",
    credentials: "omit",
    cache: "no-store",
    signal: AbortSignal.timeout(waitMs + ANSWER_TIMEOUT_MS),
  })
    .then(async (response) => [response.status, await response.text()] as const)
    .catch(() => {
      throw new UserError("The relay does not answer. Start it with: quota-watch relay");
    });
  if (status === 401) throw new UserError("The relay refused the code. Pair with the link that it printed last.");
  const page = parseJson(text);
  if (!v.is(JournalPageSchema, page)) throw new UserError("Something other than the relay answers at that address.");
  return page;
}
