import { createClient } from "redis";
import { codeOf, messageOf } from "../../utilities/errors";

/** The braces keep all of a team's keys together, where a server spreads keys over several nodes. */
export const PREFIX = "{quota-watch}:";
/** A random mark, by which a machine sees that the server has been emptied. */
export const EPOCH_KEY = `${PREFIX}epoch`;
/** Rises with each change of the settings or the calls, so that a machine sees if the server has gone back to a snapshot. */
export const WRITES_KEY = `${PREFIX}writes`;
export const SETTINGS_KEY = `${PREFIX}settings`;
/** A message there has the other machines look at the settings at once. */
const NEWS_CHANNEL = `${PREFIX}news`;
const PATIENCE_MS = 2_000;
/** The first with streams that can be trimmed by age. */
const OLDEST_SERVER = "6.2";

export type Client = ReturnType<typeof newClient>;

/** Its message says what is wrong with the server, and never has its address. */
export class ServerFault extends Error {}

const newClient = (url: string) =>
  createClient({
    url,
    // So that one connection can both listen and ask.
    RESP: 3,
    // A call that waits for the server is refused soon, and the next try is the team's to make.
    disableOfflineQueue: true,
    socket: { reconnectStrategy: false, connectTimeout: PATIENCE_MS },
    maintNotifications: "disabled",
  });

const TOO_OLD = `is too old. It must be Redis ${OLDEST_SERVER} or later, or Valkey`;

function causeOf(error: unknown): string {
  const first = error instanceof AggregateError ? error.errors[0] : error;
  const code = codeOf(first);
  const message = messageOf(first);
  if (/WRONGPASS|invalid password|without any password configured/.test(message)) return "refused the password";
  if (message.startsWith("NOAUTH")) return "needs a password, which goes in the URL: redis://:PASSWORD@HOST";
  if (message.startsWith("NOPERM")) return "does not let this user do all that a team needs";
  if (/unknown command .hello|NOPROTO/i.test(message)) return TOO_OLD;
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ISSUER/.test(code)) {
    return `has a certificate that is not trusted (${code}). Name its authority's file in NODE_EXTRA_CA_CERTS`;
  }
  if (/ENOTFOUND|EAI_AGAIN/.test(code)) return "cannot be found by its host name";
  if (code === "ECONNREFUSED") return "refused the connection. Check its port, and that it is running";
  if (/ECONNRESET|SSL|EPROTO/.test(code) || /closed/i.test(message)) {
    return "closed the connection. One with TLS needs rediss://, and one without needs redis://";
  }
  if (/timeout/i.test(message)) return "did not answer in time";
  // The first word of a server's error is its kind, as in OOM or READONLY.
  return `failed (${/^[A-Z]{3,}\b/.exec(message)?.[0] ?? code})`;
}

export const faultOf = (error: unknown) => (error instanceof ServerFault ? error : new ServerFault(causeOf(error)));

export async function inTime<Result>(asking: Promise<Result>): Promise<Result> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    // After any reply that came while this process itself was busy.
    timer = setTimeout(() => setImmediate(reject, new Error("timeout")), PATIENCE_MS);
  });
  return Promise.race([asking, late]).finally(() => clearTimeout(timer));
}

/** Never within a transaction, where Redis 7.0 puts this client's own copy of the message into the middle of its reply. */
export const announce = (client: Client) => client.publish(NEWS_CHANNEL, "");

export function disconnect(client: Client | undefined): void {
  if (client?.isOpen) client.destroy();
}

export async function connect(url: string, onNews: () => void): Promise<Client> {
  const client = newClient(url).on("error", () => {});
  try {
    await inTime(client.connect());
    const { version } = await inTime(client.hello(3));
    if (String(version).localeCompare(OLDEST_SERVER, "en", { numeric: true }) < 0) throw new ServerFault(TOO_OLD);
    await inTime(client.subscribe(NEWS_CHANNEL, onNews));
    return client;
  } catch (error) {
    disconnect(client);
    throw faultOf(error);
  }
}
