import { EventEmitter } from "node:events";
import type { Budgets } from "../../../core/formats/relay";
import {
  type Added,
  NOTHING_ADDED,
  providersOf,
  type Shipped,
  withPresetsWatched,
} from "../../../core/providers/added";
import type { Provider } from "../../../core/providers/provider";
import { isSame } from "../../../core/utilities/lists";
import { capTarget } from "../../../core/words/caps";
import { hasChanges, type RelayOptions, type Secrets, type SettingChanges, type Settings } from "../control/control";
import { readFile, writeFile } from "./data-folder";
import { withProviderOptions } from "./provider-options";

export const settingsIn = (folder: string): Settings =>
  readFile(folder, "settings.json") ?? { plans: {}, caps: [], budgets: {} };

/** The saved caps and the paired browsers' budgets. */
export const cappedProvidersOf = ({ caps, budgets }: Settings) =>
  [...caps, ...Object.values(budgets).flat()].map(({ provider }) => provider);

export const secretsIn = (folder: string) => readFile(folder, "secrets.json") ?? {};

/** By what a command was given, or else by what is saved. */
export const isInTeam = ({ team, dataFolder }: RelayOptions) =>
  Boolean(team === undefined ? secretsIn(dataFolder).team : team);

/** Null removes one. */
export function saveSecrets(folder: string, { webhook, team }: Secrets): void {
  const saved = secretsIn(folder);
  const after = (given: string | null | undefined, before: string | undefined) =>
    given === null ? undefined : (given ?? before);
  const secrets = { webhook: after(webhook, saved.webhook), team: after(team, saved.team) };
  if (!isSame(secrets, saved)) writeFile(folder, "secrets.json", secrets);
}

/** Null removes one. */
const withValues = <Value>(saved: Record<string, Value> | undefined, given: Record<string, Value | null>) =>
  Object.fromEntries(
    Object.entries({ ...saved, ...given }).flatMap(([id, value]) => (value === null ? [] : [[id, value]])),
  );

function withChanges(shipped: Shipped, saved: Settings, changes: SettingChanges): Settings {
  const { caps: given, uncapped, pace = saved.pace } = changes;
  const isKept = (cap: SettingChanges["uncapped"][number]) => !uncapped.map(capTarget).includes(capTarget(cap));
  const nameOf = (cap: Settings["caps"][number]) => `${capTarget(cap)} ${cap.per}`;
  const caps = new Map(saved.caps.filter(isKept).map((cap) => [nameOf(cap), cap]));
  for (const cap of given) {
    const name = nameOf(cap);
    const before = caps.get(name);
    // A job that gives the same cap each time, from cron or CI, must not move it to another time zone.
    if (before?.credits !== cap.credits || !before.zone) caps.set(name, cap);
  }
  const budgets = Object.entries(saved.budgets).map(([source, list]) => [source, list.filter(isKept)]);
  const changedPlans = Object.keys(changes.plans).filter((id) => (changes.plans[id] ?? undefined) !== saved.plans[id]);
  return {
    plans: withValues(saved.plans, changes.plans),
    planChoices: { ...saved.planChoices, ...Object.fromEntries(changedPlans.map((id) => [id, { setAt: Date.now() }])) },
    caps: [...caps.values()],
    prices: withValues(saved.prices, changes.prices),
    budgets: Object.fromEntries(budgets),
    added: withProviderOptions(shipped, saved.added ?? NOTHING_ADDED, changes),
    pace,
  };
}

/** What the user has asked of a folder's relay, until it is changed. */
export class SavedSettings extends EventEmitter<{ change: [before: Settings] }> {
  current: Settings;
  /** Those that are no longer watched too. */
  providers: readonly Provider[];

  constructor(
    private readonly folder: string,
    readonly shipped: Shipped,
  ) {
    super();
    this.current = settingsIn(folder);
    this.providers = providersOf(shipped, this.added);
  }

  get added(): Added {
    return withPresetsWatched(this.shipped, this.current.added);
  }

  apply(changes: SettingChanges): void {
    if (hasChanges(changes)) this.replace(withChanges(this.shipped, this.current, changes));
  }

  /** Of a plan that was chosen both here and in the browser, the later choice holds. */
  takeFromBrowser({ source, budgets, plans = [], withdrawnPlans = [] }: Budgets): void {
    const { [source]: _, ...others } = this.current.budgets;
    const settings = structuredClone({
      ...this.current,
      budgets: budgets.length > 0 ? { ...others, [source]: budgets } : others,
    });
    for (const { provider, plan, setAt, corrected } of plans) {
      const exists = this.providers.find(({ id }) => id === provider)?.plans?.some(({ id }) => id === plan);
      if (!exists || setAt <= (settings.planChoices?.[provider]?.setAt ?? 0)) continue;
      settings.plans[provider] = plan;
      settings.planChoices = { ...settings.planChoices, [provider]: { setAt, corrected, isFromBrowser: true } };
    }
    for (const provider of withdrawnPlans) {
      if (!settings.planChoices?.[provider]?.isFromBrowser) continue;
      delete settings.plans[provider];
      delete settings.planChoices[provider];
    }
    this.replace(settings);
  }

  /** A change that cannot be written changes nothing. */
  replace(settings: Settings): void {
    const before = this.current;
    if (isSame(settings, before)) return;
    this.current = writeFile(this.folder, "settings.json", settings);
    if (!isSame(settings.added, before.added)) this.providers = providersOf(this.shipped, this.added);
    this.emit("change", before);
  }
}
