import type { Received, Reply } from "../servers/exchange";
import type { SimulatedAccount } from "./account";

export interface ApiCall {
  /** The method and the path below the API's base, such as `POST /search`. */
  route: string;
  /** The query string and the JSON body, as one. */
  options: Record<string, unknown>;
  key: string;
}

export interface Simulator {
  keyOf(request: Received): string | undefined;
  badKey: Reply;
  /** Makes what answers one account's calls, with its own windows and jobs. */
  serve(account: SimulatedAccount): (call: ApiCall) => Promise<Reply>;
}

export const bearerOf = ({ headers }: Received) => headers.authorization?.match(/^Bearer (.+)$/i)?.[1];

export const apiKeyOf = ({ headers }: Received) => headers["x-api-key"]?.toString();

export const queryKeyOf = ({ url }: Received) => url.searchParams.get("api_key") ?? undefined;

export const isTrue = (option: unknown) => option === true || option === "true";

export const listOf = (option: unknown): string[] => (option === undefined ? [] : [option].flat().map(String));

/** A target that fails to load, on every provider. */
export const isUnreachable = (target: unknown) => String(target).includes("unreachable");

export const contentFor = ({ terms }: SimulatedAccount) => "".padEnd(terms.payloadBytes, "Scraped text. ");

export const retryAfter = (waitMs: number) => ({ "retry-after": String(Math.ceil(waitMs / 1000)) });

export function optionsOf({ url, body }: Received): ApiCall["options"] {
  const query = [...url.searchParams.keys()].map((name) => {
    const values = url.searchParams.getAll(name);
    return [name, values.length > 1 ? values : values[0]];
  });
  try {
    return { ...Object.fromEntries(query), ...JSON.parse(body) };
  } catch {
    return Object.fromEntries(query);
  }
}
