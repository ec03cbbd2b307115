import * as v from "valibot";
import { ZoneSchema } from "../../../core/formats/relay";
import {
  AddedSchema,
  faultOfAddition,
  idOf,
  NOTHING_ADDED,
  type Shipped,
  withAddition,
} from "../../../core/providers/added";
import { parseJson } from "../../../core/providers/fields";
import { SharedPlanSchema } from "../../../core/records/relay-guard";
import { capTarget } from "../../../core/words/caps";
import { CapSchema, type Settings } from "../control/control";
import type { SavedSettings } from "../data-folder/saved-settings";
import { localZone } from "../guard/periods";
import type { Totals } from "../guard/totals";
import type { Dated } from "./dated";
import type { Link } from "./link";

/** A removal is recorded like any other change, so that a missing setting never stands for one. */
const REMOVED = "null";

/** The time zone of the founder. A day for which no saved cap names a zone must still be one day on all machines. */
const ZONE_FIELD = "zone";

/** A field for each setting, so that two machines which each change one do not undo each other's. */
type Fields = Record<string, string>;

const FieldSchema = v.union([
  v.object({ cap: CapSchema }),
  SharedPlanSchema,
  v.object({ added: AddedSchema.entries.providers.item }),
  v.object({ pace: v.boolean() }),
  v.object({ provider: v.string(), price: v.pipe(v.number(), v.minValue(0)) }),
  v.null(),
]);

function fieldsOf({ caps, plans, planChoices, prices = {}, added, pace }: Settings): Fields {
  const fields = new Map<string, v.InferOutput<typeof FieldSchema>>();
  for (const cap of caps) fields.set(`cap ${capTarget(cap)} ${cap.per}`, { cap });
  for (const [provider, plan] of Object.entries(plans)) {
    fields.set(`plan ${provider}`, { provider, plan, setAt: 0, ...planChoices?.[provider] });
  }
  for (const entry of added?.providers ?? []) fields.set(`provider ${idOf(entry.addition)}`, { added: entry });
  for (const [provider, price] of Object.entries(prices)) fields.set(`price ${provider}`, { provider, price });
  if (pace !== undefined) fields.set("pace", { pace });
  return Object.fromEntries([...fields].map(([name, value]) => [name, JSON.stringify(value)]));
}

/** A browser's budgets stay its own machine's. `unread` counts the fields that make no sense here. */
function settingsFrom(shipped: Shipped, fields: Fields, { budgets }: Settings): { settings: Settings; unread: number } {
  const settings: Settings = { plans: {}, planChoices: {}, caps: [], budgets, added: NOTHING_ADDED };
  let unread = 0;
  for (const name of Object.keys(fields).sort()) {
    const { success, output: field } = v.safeParse(FieldSchema, parseJson(fields[name] ?? ""));
    if (!success) {
      unread++;
      continue;
    }
    const isRemoved = field === null;
    if (isRemoved) continue;
    const added = settings.added ?? NOTHING_ADDED;
    if ("cap" in field) {
      settings.caps.push(field.cap);
    } else if ("pace" in field) {
      settings.pace = field.pace;
    } else if ("price" in field) {
      settings.prices = { ...settings.prices, [field.provider]: field.price };
    } else if ("added" in field) {
      const { addition, isWatched } = field.added;
      if (faultOfAddition(shipped, added, addition, isWatched)) unread++;
      else settings.added = withAddition(added, addition, isWatched);
    } else if (shipped.builtIn.find(({ id }) => id === field.provider)?.plans?.some(({ id }) => id === field.plan)) {
      const { provider, plan, ...choice } = field;
      settings.plans[provider] = plan;
      settings.planChoices = { ...settings.planChoices, [provider]: choice };
    } else {
      unread++;
    }
  }
  return { settings, unread };
}

/** Caps, plans, providers and pacing are the team's. This machine keeps a copy, which holds while the server is away. */
export class SharedSettings {
  /** How many of the team's settings cannot be read here. */
  unread = 0;
  readonly hasBroughtAny: boolean;
  #hasUnshared = true;
  #isAdopting = false;

  /**
   * A setting that the team has not heard of is brought along. It is dated before any that was set in the team, and so that
   * the first to be brought stands.
   */
  constructor(
    private readonly link: Link,
    private readonly saved: SavedSettings,
    private readonly totals: Totals,
  ) {
    const own = fieldsOf(saved.current);
    this.hasBroughtAny = Object.keys(own).length > 0;
    for (const [name, text] of Object.entries({ ...own, [ZONE_FIELD]: localZone() ?? "UTC" })) {
      if (!(name in link.state.settings)) this.take({ [name]: { at: -Date.now(), text } });
    }
    this.#followZone();
  }

  /** For each change to the saved settings. */
  noteChange = (before: Settings): void => {
    if (this.#isAdopting) return;
    const { setAt, clockAheadMs } = this.link.state;
    const old = fieldsOf(before);
    const now = fieldsOf(this.saved.current);
    for (const name of Object.keys({ ...old, ...now }).filter((name) => old[name] !== now[name])) {
      const at = Math.max(Date.now() + clockAheadMs, (setAt[name] ?? 0) + 1);
      this.take({ [name]: { at, text: now[name] ?? REMOVED } });
      this.putBack();
      this.link.syncSoon();
    }
    this.link.save();
  };

  putBack(): void {
    this.#hasUnshared = true;
  }

  takeUnshared(): Dated {
    const { settings, setAt } = this.link.state;
    const fields = this.#hasUnshared ? Object.entries(settings) : [];
    this.#hasUnshared = false;
    return Object.fromEntries(fields.map(([name, text]) => [name, { at: setAt[name] ?? 0, text }]));
  }

  /** Keeps those that are at least as new as its own. */
  take(fields: Dated): void {
    const { settings, setAt } = this.link.state;
    for (const [name, { at, text }] of Object.entries(fields)) {
      if (name in settings && at < (setAt[name] ?? 0)) continue;
      settings[name] = text;
      setAt[name] = at;
    }
  }

  /** Puts the newest of each setting in force here. */
  adopt(fields: Dated): void {
    this.take(fields);
    this.#followZone();
    const { [ZONE_FIELD]: _, ...ofUser } = this.link.state.settings;
    const { settings, unread } = settingsFrom(this.saved.shipped, ofUser, this.saved.current);
    this.unread = unread;
    this.#isAdopting = true;
    try {
      this.saved.replace(settings);
    } finally {
      this.#isAdopting = false;
    }
  }

  #followZone(): void {
    const zone = this.link.state.settings[ZONE_FIELD];
    this.totals.teamZone = v.is(ZoneSchema, zone) ? zone : "UTC";
  }
}
