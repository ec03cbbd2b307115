import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import * as v from "valibot";
import {
  BUDGETS_PATH,
  type Budgets,
  BudgetsSchema,
  JOURNAL_PATH,
  PAIRING_PAGE_HEADER,
} from "../../../core/formats/relay";
import { CONTROL_PATH, type Control } from "../control/control";
import { isSecret } from "../control/secrets";
import { sendError, sendJson } from "../network/http-server";
import { serveControl } from "./control-endpoint";
import { hasPageOrigin, NO_PAGES } from "./strangers";

const HOME_PAGE = `Quota Watch relay is running.

In a browser with the Quota Watch extension, the link that "quota-watch link" prints leads to pairing.
If you still see this page, paste that link in the extension's dashboard, under Settings → Scripts.
`;

const HOME_HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "cache-control": "no-store",
  [PAIRING_PAGE_HEADER]: "1",
};

export interface OwnRoutes {
  /** The pairing code, for the extension and Prometheus; and the token, for this user's commands. */
  code: string;
  token: string;
  providerIds(): string[];
  control: Control;
  serveJournal(request: IncomingMessage, response: ServerResponse): Promise<void>;
  metrics(): Promise<{ text: string; contentType: string }>;
  setBudgets(budgets: Budgets): Promise<void>;
}

/** Answers the requests that are for the relay itself. */
export async function serveOwn(
  request: IncomingMessage,
  response: ServerResponse,
  routes: OwnRoutes,
): Promise<unknown> {
  const { method, headers, url = "" } = request;
  const [path = ""] = url.split("?");
  const bears = (secret: string) => isSecret(headers.authorization, `Bearer ${secret}`);
  if (hasPageOrigin(request)) return sendError(response, 403, NO_PAGES);
  if (path === "/") return response.writeHead(200, HOME_HEADERS).end(HOME_PAGE);
  if (path.startsWith(CONTROL_PATH) && bears(routes.token)) return serveControl(request, response, routes.control);
  if (![JOURNAL_PATH, BUDGETS_PATH, "/metrics"].includes(path)) {
    return sendError(response, 404, `a path must begin with /${routes.providerIds().join("/, /")}/.`);
  }

  // Only an extension's origin gets this far. It needs CORS when the user has narrowed its site access.
  if (headers.origin) response.setHeader("access-control-allow-origin", headers.origin);
  if (method === "OPTIONS") {
    return response
      .writeHead(204, { "access-control-allow-headers": "authorization", "access-control-allow-methods": "PUT" })
      .end();
  }
  if (!bears(routes.code)) return sendError(response, 401, `${path} needs the pairing link's code.`);
  if (path === JOURNAL_PATH) return routes.serveJournal(request, response);
  if (path === BUDGETS_PATH) {
    const budgets = method === "PUT" && (await json(request).catch(() => undefined));
    if (!v.is(BudgetsSchema, budgets)) return sendError(response, 400, "those are no budgets.");
    await routes.setBudgets(budgets);
    return sendJson(response, 200, {});
  }
  const { text, contentType } = await routes.metrics();
  return response.writeHead(200, { "content-type": contentType }).end(text);
}
