import * as v from "valibot";
import type { Figures } from "../../engine/report/report";
import { BudgetSchema } from "../../protocol/relay";
import { AddedSchema, type Addition } from "../../providers/added";

/** How the other commands talk to a running relay: `POST /control/ACTION`, with the token from its folder. */
export const CONTROL_PATH = "/control/";

const CapSchema = v.object({ provider: v.string(), per: v.picklist(["day", "month"]), credits: v.number() });

/** `budgets` are by the browser profile that sent them. */
export const SettingsSchema = v.object({
  plans: v.record(v.string(), v.string()),
  caps: v.array(CapSchema),
  budgets: v.record(v.string(), v.array(BudgetSchema)),
  added: v.optional(AddedSchema),
});
export type Settings = v.InferOutput<typeof SettingsSchema>;

export interface CapReport {
  /** Another in each period. */
  id: string;
  provider: string;
  per: "day" | "month" | "run" | "budget";
  credits: number;
  spent: number;
  /** By calls and jobs under way. */
  held: number;
  liftsAt: string | null;
  /** Null for a cap on all of the provider's keys. */
  keyIds: string[] | null;
}

export interface Waits {
  calls: number;
  totalMs: number;
  longestMs: number;
}

/** What the guard did to one provider's calls. */
export interface Guarded {
  provider: string;
  refused: { cap: number; pace: number };
  waits?: Waits;
  /** The words of the latest refusal. */
  why?: string;
}

/** What a relay was started with. An option that was left out is undefined or empty. */
export interface RelayOptions {
  dataFolder: string;
  port?: number;
  upstreams: Record<string, string>;
  webhook?: string;
  plans: Record<string, string>;
  caps: Settings["caps"];
  /** The providers whose caps are to go. */
  uncapped: string[];
  pace: boolean;
  additions: Addition[];
  /** The added providers that are no longer to be watched. */
  removals: string[];
}

export interface RelayReport extends Figures {
  generatedAt: string;
  running: boolean;
  caps: CapReport[];
  pacing: boolean;
  /** Since the relay started. */
  guarded: Guarded[];
  /** What keeps the figures from being whole, or an alert from arriving. */
  problems: { message: string }[];
}

export interface RunSummary {
  providers: { provider: string; calls: number; credits: number; unpriced: number; throttles: number }[];
  keyIds: string[];
  guarded: Guarded[];
  report: RelayReport;
}

export interface Control {
  report(nothing: null): Promise<RelayReport>;
  /** Applies a run's providers, plans, caps and pacing, and refuses any other option that differs. Gives the options in force. */
  join(options: RelayOptions): Promise<RelayOptions>;
  "end-run"(id: string): Promise<RunSummary>;
  stop(nothing: null): Promise<null>;
}

/** On each request that a run passes on, as base64url JSON. */
export const RUN_HEADER = "x-quota-watch-run";

/** `proxy` is the one that the run's own environment names for this provider. */
export const RunTagSchema = v.object({
  token: v.string(),
  id: v.string(),
  name: v.string(),
  maxCredits: v.optional(v.number()),
  proxy: v.optional(v.string()),
});
export type RunTag = v.InferOutput<typeof RunTagSchema>;
