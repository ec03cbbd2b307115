import { codeOf, messageOf } from "../../../core/utilities/errors";

/** The first with streams that can be trimmed by age. */
export const OLDEST_SERVER = "6.2";
export const TOO_OLD = `is too old. It must be Redis ${OLDEST_SERVER} or later, or Valkey`;

/** Its message says what is wrong with the server, and never has its address. */
export class ServerFault extends Error {
  /** `hasAnswered` is false if nothing reached the server, so that trying again costs nothing. */
  constructor(
    message: string,
    readonly hasAnswered = true,
  ) {
    super(message);
  }
}

/** By the server's own words. */
const REFUSALS: [RegExp, string][] = [
  [/WRONGPASS|invalid password|without any password configured/, "refused the password. A % in it is written %25"],
  [/^NOAUTH/, "needs a password, which goes in the URL: redis://:PASSWORD@HOST"],
  [/^NOPERM.*channel/, "does not let this user use the team's channel. Give it the right &{quota-watch}:*"],
  [/^NOPERM.*\bkeys?\b/, "does not let this user use the team's keys. Give it the right ~{quota-watch}:*"],
  [
    /^NOPERM|ACL failure|user executing the script/,
    "does not let this user run every command that a team needs. The manual's page on teams lists them",
  ],
  [/unknown command .hello|NOPROTO/i, TOO_OLD],
  [
    /^(MOVED|ASK) |not allowed in cluster mode/,
    "is a node of a cluster, which a team cannot use. Give it a server that is not in cluster mode",
  ],
  [/DB index is out of range/, "has no database with that number. Most have 0 to 15, and some only 0"],
  [/\bOOM\b/, "is out of memory. Give it more, or let it evict keys that expire"],
  [/\bREADONLY\b/, "is a replica, which takes no writes. Give the address of its primary"],
];

function whyUnreached(code: string, message: string): string | undefined {
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ISSUER/.test(code)) {
    return `has a certificate that is not trusted (${code}). Name its authority's file in NODE_EXTRA_CA_CERTS`;
  }
  if (/ENOTFOUND|EAI_AGAIN/.test(code)) return "cannot be found by its host name";
  if (code === "ECONNREFUSED") return "refused the connection. Check its port, and that it is running";
  if (/ECONNRESET|SSL|EPROTO/.test(code) || /closed/i.test(message)) {
    return "closed the connection. One with TLS needs rediss:// and its own host name, and one without needs redis://";
  }
  return /timeout/i.test(message) ? "did not answer in time" : undefined;
}

export function faultOf(error: unknown): ServerFault {
  if (error instanceof ServerFault) return error;
  const first = error instanceof AggregateError ? error.errors[0] : error;
  const [code, message] = [codeOf(first), messageOf(first)];
  const [, refusal] = REFUSALS.find(([words]) => words.test(message)) ?? [];
  if (refusal) return new ServerFault(refusal);
  const unreached = whyUnreached(code, message);
  if (unreached) return new ServerFault(unreached, false);
  // The first word of a server's error is its kind, as in LOADING.
  const kind = /^[A-Z]{3,}\b/.exec(message)?.[0];
  return new ServerFault(`failed (${kind ?? code})`, !("syscall" in Object(first)));
}
