import type { Budgets } from "../../protocol/relay";
import { type Added, NOTHING_ADDED, providersOf, type Shipped } from "../../providers/added";
import type { Provider } from "../../providers/provider";
import type { RelayOptions, Settings } from "../base/control";
import { readFile, writeFile } from "./data-folder";
import { withProviderOptions } from "./provider-options";

/** What the user has asked of a folder's relay, until it is changed. A change that cannot be written changes nothing. */
export class SavedSettings {
  current: Settings;
  /** Those that are no longer watched too. */
  providers: readonly Provider[];

  constructor(
    private readonly folder: string,
    private readonly shipped: Shipped,
  ) {
    this.current = readFile(folder, "settings.json") ?? { plans: {}, caps: [], budgets: {} };
    this.providers = providersOf(shipped, this.added);
  }

  get added(): Added {
    return this.current.added ?? NOTHING_ADDED;
  }

  apply(options: RelayOptions): void {
    const { plans, caps: given, uncapped } = options;
    const added = withProviderOptions(this.shipped, this.added, options);
    const isReplaced = (cap: Settings["caps"][number], later: Settings["caps"]) =>
      later.some(({ provider, per }) => provider === cap.provider && per === cap.per);
    const all = [...this.current.caps.filter(({ provider }) => !uncapped.includes(provider)), ...given];
    const budgets = Object.entries(this.current.budgets).map(([source, list]) => [
      source,
      list.filter(({ provider }) => !uncapped.includes(provider)),
    ]);
    this.#save({
      plans: { ...this.current.plans, ...plans },
      caps: all.filter((cap, index) => !isReplaced(cap, all.slice(index + 1))),
      budgets: Object.fromEntries(budgets),
      added,
    });
    this.providers = providersOf(this.shipped, added);
  }

  setBudgets({ source, budgets }: Budgets): void {
    const { [source]: _, ...others } = this.current.budgets;
    this.#save({ ...this.current, budgets: budgets.length > 0 ? { ...others, [source]: budgets } : others });
  }

  #save(settings: Settings): void {
    if (JSON.stringify(settings) !== JSON.stringify(this.current))
      this.current = writeFile(this.folder, "settings.json", settings);
  }
}
