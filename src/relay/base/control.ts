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
  /** The hosts for which a client refused the run's certificate. */
  refusedFor: string[];
  /** By account: how much more its balance was found to have fallen during the run than the calls seen explain. */
  unexplained: Record<string, number>;
  report: RelayReport;
}

export interface Control {
  report(nothing: null): Promise<RelayReport>;
  /** Applies a run's providers, plans, caps and pacing, and refuses any other option that differs. Gives the options in force. */
  join(options: RelayOptions): Promise<RelayOptions>;
  /** Gives the run's port. */
  "start-run"(setup: RunSetup): Promise<number>;
  /** `alsoPort` is one that an earlier relay had opened for the run. */
  "end-run"(run: { id: string; alsoPort?: number }): Promise<RunSummary>;
  stop(nothing: null): Promise<null>;
}

/** `within` is the run that started this one, if it uses the same relay. Its cap holds too. */
export interface RunTag {
  id: string;
  name: string;
  maxCredits?: number;
  within?: RunTag;
}

export const RunTagSchema: v.GenericSchema<RunTag> = v.object({
  id: v.string(),
  name: v.string(),
  maxCredits: v.optional(v.number()),
  within: v.optional(v.lazy(() => RunTagSchema)),
});

/** The run, and each that it is within. */
export const withOuterRuns = <Run extends { within?: Run }>(run: Run | undefined): Run[] =>
  run ? [run, ...withOuterRuns(run.within)] : [];

/** The port of a run with another relay, through which the calls to these origins must go on. */
export const WayOnSchema = v.object({ proxyUrl: v.string(), origins: v.array(v.string()) });

/** What a relay needs to serve a run. It is kept in memory alone. */
export interface RunSetup {
  tag: RunTag;
  pid: number;
  /** The watched ones. */
  origins: string[];
  /** The certificate for those, and its key. */
  credentials: { cert: string; key: string };
  /** Of the run's proxy. */
  password: string;
  /** The user's own proxy variables. */
  proxySettings: NodeJS.ProcessEnv;
  wayOn?: v.InferOutput<typeof WayOnSchema>;
}
