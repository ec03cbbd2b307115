import type { Extension } from "../browser/extension";
import type { callAtOnce } from "../browser/page-calls";
import type { Sandbox } from "../sandbox";
import type { SimulatedAccount, Terms } from "../simulators/account";
import type { ApiRequest, ProviderId } from "../simulators/apis";

export const PROVIDER_NAMES: Record<ProviderId, string> = {
  scout: "Scout",
  webscrape: "webscrape.ai",
  serpex: "Serpex",
};

/** Tight enough for one burst to meet them. */
export const PLAYGROUND_TERMS: Record<ProviderId, Partial<Terms>> = {
  scout: { inFlight: 8, latencyMs: 300 },
  webscrape: { inFlight: 5, perMinute: 60, latencyMs: 300 },
  serpex: { perSecond: 5, lagMs: 60_000, latencyMs: 300 },
};

type Replies = Awaited<ReturnType<typeof callAtOnce>>;

/** What the playground's buttons act on. */
export interface Stage {
  sandbox: Sandbox;
  extension: Extension;
  accounts: Record<ProviderId, SimulatedAccount>;
  /** Has the playground's page send these at once. */
  fromPage(...requests: ApiRequest[]): Promise<Replies>;
  /** Starts a relay and pairs it, the first time. Gives its origin. */
  relayOrigin(): Promise<string>;
}

interface Action {
  label: string;
  /** Resolves with what happened, in words. */
  run(stage: Stage): Promise<string>;
}

export interface Section {
  title: string;
  /** Whose books to show beside the buttons. */
  provider?: ProviderId;
  hint?: string;
  actions: Action[];
}

/** Such as "5 × 200, 15 × 429". */
export function tally(replies: { status: number }[]): string {
  const statuses = replies.map(({ status }) => status).sort();
  return [...new Set(statuses)]
    .map((status) => `${statuses.filter((one) => one === status).length} × ${status}`)
    .join(", ");
}
