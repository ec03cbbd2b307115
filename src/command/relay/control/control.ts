import * as v from "valibot";
import type { Engine } from "../../../core/engine/engine";
import type { Figures } from "../../../core/figures/figures";
import { BudgetSchema, PlanChoiceSchema, ZoneSchema } from "../../../core/formats/relay";
import { AddedSchema, type Addition } from "../../../core/providers/added";
import type { Call } from "../../../core/records/call";
import type { CapReport } from "../../../core/records/relay-guard";
import type { Span } from "../../../core/utilities/time";
import type { StandIn } from "./stand-ins";

/** How the other commands talk to a running relay: `POST /control/ACTION`, with the token from its folder. */
export const CONTROL_PATH = "/control/";
/** Each request names its command's release. A relay of 0.3 hands over only to one that does. */
export const VERSION_HEADER = "x-quota-watch-version";

const PerSchema = v.picklist(["day", "month"]);

/** What `--cap` gives. `keyEnding` is in lower case, and a saved daily cap's `zone` is the one in which it was set. */
export const CapSchema = v.object({
  provider: v.string(),
  keyEnding: v.optional(v.string()),
  per: PerSchema,
  credits: v.pipe(v.number(), v.minValue(0)),
  zone: v.optional(ZoneSchema),
});

/** `budgets` are by the browser profile that sent them. */
export const SettingsSchema = v.object({
  plans: v.record(v.string(), v.string()),
  planChoices: v.optional(v.record(v.string(), PlanChoiceSchema)),
  caps: v.array(CapSchema),
  /** In dollars for 1,000 credits, by provider. */
  prices: v.optional(v.record(v.string(), v.pipe(v.number(), v.minValue(0)))),
  budgets: v.record(v.string(), v.array(BudgetSchema)),
  added: v.optional(AddedSchema),
  pace: v.optional(v.boolean()),
});
export type Settings = v.InferOutput<typeof SettingsSchema>;

/** What the guard did to one provider's calls. */
export const GuardedSchema = v.object({
  provider: v.string(),
  refused: v.object({ cap: v.number(), pace: v.number() }),
  waits: v.optional(v.object({ calls: v.number(), totalMs: v.number(), longestMs: v.number() })),
  /** The refused calls again, by what refused them. */
  causes: v.optional(
    v.array(v.object({ reason: v.string(), capId: v.optional(v.string()), calls: v.number(), why: v.string() })),
  ),
});
export type Guarded = v.InferOutput<typeof GuardedSchema>;

/** One that was not given is undefined or empty. */
export interface SettingChanges {
  /** Null removes a provider's. */
  plans: Record<string, string | null>;
  prices: Record<string, number | null>;
  caps: Settings["caps"];
  /** The providers and keys whose caps are to go. */
  uncapped: Pick<Settings["caps"][number], "provider" | "keyEnding">[];
  pace?: boolean;
  additions: Addition[];
  /** The added providers that are no longer to be watched. */
  removals: string[];
}

export const NO_CHANGES: SettingChanges = {
  plans: {},
  prices: {},
  caps: [],
  uncapped: [],
  additions: [],
  removals: [],
};

export const hasChanges = (changes: SettingChanges) =>
  Object.values(changes).some((given) =>
    typeof given === "object" ? Object.keys(given).length > 0 : given !== undefined,
  );

/** The two settings that are never printed, and that only `set` saves. Null removes one. */
export interface Secrets {
  webhook?: string | null;
  team?: string | null;
}

/** What a relay is started with, and keeps in memory alone. */
export interface RelayOptions extends Secrets {
  dataFolder: string;
  port?: number;
  /** That of the relay before, which is tried first if no `port` is given. */
  lastPort?: number;
  upstreams: Record<string, string>;
  /** It may begin a team on a blank server: the command is `set`, or has settings to give. */
  foundsTeam?: boolean;
  /** By `quota-watch relay`, and not for some other command. */
  isStartedByHand?: boolean;
}

/** What a command asks of a relay. */
export interface Asked {
  options: RelayOptions;
  changes: SettingChanges;
  savesSecrets?: boolean;
}

export interface RelayReport extends Figures {
  generatedAt: string;
  running: boolean;
  /** The time zone of its days. A running relay has that of the command that started it. */
  zone?: string;
  caps: CapReport[];
  /** Why every call under a cap is refused, whatever room that has. */
  capFault?: string;
  pacing: boolean;
  /** Since the relay started. */
  guarded: Guarded[];
  /** What keeps the figures from being whole, or an alert from arriving. */
  problems: { message: string }[];
  /** The times of which a team's calls may be missing. */
  missed?: Span[];
}

/** What only the relay knows of a run. */
export interface RunEnd {
  /** What this relay's guard did to it, and its calls that this relay has not been able to write down. */
  guarded: Guarded[];
  unsaved: JournalCall[];
  /** More calls could not be written than the relay keeps in memory. */
  hasLostCalls: boolean;
  relayPid: number;
  /** A run of release 0.3 looks for its caps here. */
  caps: [];
  /** The hosts for which a client refused the run's certificate. */
  refusedFor: string[];
  /** Why calls could not be sent on, once for each reason. */
  unreached?: string[];
  /** By account: how much more its balance was found to have fallen during the run than the calls seen explain. */
  unexplained: Record<string, number>;
  /** The team has all of its calls. */
  isHandedIn?: boolean;
  /** With the run's own caps. */
  report: RelayReport;
}

type History = Awaited<ReturnType<Engine["history"]>>;

/** A line of the journal. `runIds` has the call's run, and each that it was within. */
export type JournalCall = Call & { runIds?: string[] };

/** Releases must go on understanding one another's `retire`, `start-run`, `end-run` and `record`. */
export interface Control {
  /** With that run's caps too. */
  report(run: RunTag | null): Promise<RelayReport>;
  /** How many of a team's calls the fetch that is under way has brought. */
  "calls-fetched"(nothing: null): Promise<number>;
  /** With the totals from a UTC day on. */
  history(firstDay: number): Promise<{ report: RelayReport; history: History }>;
  /** Applies the settings, and refuses a port or an upstream that differs. Gives what a relay after this one would need. */
  join(asked: Asked): Promise<{ options: RelayOptions; warnings: string[] }>;
  /** With `credits`, types that balance, and else reads it with the key. `replaced` is one that had just been typed. */
  balance(given: {
    provider: string;
    credits?: number;
    keyEnding?: string;
    key?: string;
    proxySettings: NodeJS.ProcessEnv;
  }): Promise<{ accountId: string; replaced?: number }>;
  /** The user's word on whether two keys, given by their endings, draw on one balance. Gives the words for what then holds. */
  sharing(given: { provider: string; endings: [string, string]; isShared: boolean }): Promise<string>;
  /** A new one for a run. The relay makes it, since loading the library for that would take a fifth of a short run's time. */
  authority(hosts: string[]): Promise<{ certificate: string; server: RunSetup["credentials"] }>;
  /** Gives the run's port. */
  "start-run"(setup: RunSetup): Promise<number>;
  /** `alsoPort` is one that an earlier relay had opened for the run. */
  "end-run"(run: { id: string; alsoPort?: number }): Promise<RunEnd>;
  /** For a call that the relay before this one had sent, and has now seen end. */
  record(call: JournalCall): Promise<null>;
  /** With a successor, which is a Node and its script, the relay starts that and hands it its port. */
  retire(successor: { node: string; script: string } | null): Promise<null>;
}

/** `within` is the run that started this one, if it uses the same relay. Its caps hold too. */
export interface RunTag {
  id: string;
  name: string;
  /** At each provider: for this run, or with `maxPer` for all runs of its name in that period. */
  maxCredits?: number;
  maxPer?: "day" | "month";
  /** They bind this run alone, and go by what all scripts have spent. */
  caps?: Settings["caps"];
  /** The providers that were under a cap as it began, and the journal by which its relay's folder is known again. */
  capped?: { journalId: string; providers: string[] };
  within?: RunTag;
}

export const RunTagSchema: v.GenericSchema<RunTag> = v.object({
  id: v.string(),
  name: v.string(),
  maxCredits: v.optional(v.number()),
  maxPer: v.optional(PerSchema),
  caps: v.optional(v.array(CapSchema)),
  capped: v.optional(v.object({ journalId: v.string(), providers: v.array(v.string()) })),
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
  /** Those in force when the run began, which hold whatever relay serves it later. */
  upstreams: Record<string, string>;
  /** The certificate for the watched origins, and its key. */
  credentials: { cert: string; key: string };
  /** Of the run's proxy. */
  password: string;
  /** The user's own proxy variables. */
  proxySettings: NodeJS.ProcessEnv;
  /** The team that it began in, if that is not saved. Any relay that serves it joins that. */
  team?: string;
  wayOn?: v.InferOutput<typeof WayOnSchema>;
  /** Its own, and those of the runs that it is within. Absent if there are none. */
  standIns?: StandIn[];
}
