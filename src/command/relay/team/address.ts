import { createHash } from "node:crypto";
import { unescape as decode } from "node:querystring";

/** Where a team's URL leads. */
export function addressOf(teamUrl: string) {
  const url = new URL(teamUrl);
  return {
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port || 6379),
    hasTls: url.protocol === "rediss:",
    // A % that begins no escape stands for itself.
    username: decode(url.username) || undefined,
    password: decode(url.password) || undefined,
    database: Number(url.searchParams.get("db") ?? url.pathname.slice(1)),
  };
}

/** Why a URL does not say which database it means. */
export function faultOfTeamUrl(teamUrl: string): string | undefined {
  const { pathname, searchParams, hash } = new URL(teamUrl);
  const numbers = [pathname.slice(1), ...searchParams.getAll("db")].filter(Boolean);
  const hasOtherParts = hash !== "" || [...searchParams.keys()].some((name) => name !== "db");
  if (hasOtherParts || !numbers.every((number) => /^\d{1,9}$/.test(number))) {
    return "A team's URL ends with its port, or with a database's number, as in /2 or ?db=2.";
  }
  return new Set(numbers.map(Number)).size > 1 ? "A team's URL names two databases. Leave one out." : undefined;
}

/** Stands for a team's address in the data folder, and gives no secret away. */
export function serverIdOf(teamUrl: string): string {
  const { host, pathname, searchParams } = new URL(teamUrl);
  const database = searchParams.has("db") ? `/${searchParams.get("db")}` : pathname;
  return createHash("sha256")
    .update(host + database)
    .digest("hex");
}
