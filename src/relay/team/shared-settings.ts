import * as v from "valibot";
import { SharedPlanSchema } from "../../engine/records/relay-guard";
import { AddedSchema, faultOfAddition, idOf, NOTHING_ADDED, type Shipped, withAddition } from "../../providers/added";
import { parseJson } from "../../providers/fields";
import { CapSchema, type Settings } from "../control/control";
import type { SavedSettings } from "../data-folder/saved-settings";
import { announce, EPOCH_KEY, SETTINGS_KEY } from "./connection";
import type { Link } from "./link";

/** A setting that was removed stays so, when a machine that still has it joins. */
const REMOVED = "null";

/** A field for each setting, so that two machines which each change one do not undo each other's. */
type Fields = Record<string, string>;

const FieldSchema = v.union([
  v.object({ cap: CapSchema }),
  SharedPlanSchema,
  v.object({ added: AddedSchema.entries.providers.item }),
  v.object({ pace: v.boolean() }),
  v.null(),
]);

function fieldsOf({ caps, plans, planChoices, added, pace }: Settings): Fields {
  const fields = new Map<string, v.InferOutput<typeof FieldSchema>>();
  for (const cap of caps) fields.set(`cap ${cap.provider} ${cap.per}`, { cap });
  for (const [provider, plan] of Object.entries(plans)) {
    fields.set(`plan ${provider}`, { provider, plan, setAt: 0, ...planChoices?.[provider] });
  }
  for (const entry of added?.providers ?? []) fields.set(`provider ${idOf(entry.addition)}`, { added: entry });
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
  #isAdopting = false;

  constructor(
    private readonly link: Link,
    private readonly saved: SavedSettings,
  ) {}

  /** For each change to the saved settings. */
  noteChange = (before: Settings): void => {
    if (this.#isAdopting) return;
    const old = fieldsOf(before);
    const now = fieldsOf(this.saved.current);
    for (const name of Object.keys({ ...old, ...now })) {
      if (old[name] !== now[name]) this.link.state.unsharedSettings[name] = now[name] ?? REMOVED;
    }
    this.link.save();
  };

  /** For a server that is new to this machine, or has been emptied. What it has already stands. */
  async offer(): Promise<void> {
    const fields = Object.entries({ ...this.link.state.settings, ...fieldsOf(this.saved.current) });
    await this.link.ask((client) =>
      Promise.all(fields.map(([name, value]) => client.hSetNX(SETTINGS_KEY, name, value))),
    );
  }

  /** Gives how many of the team's settings cannot be read here. Undefined if the server has been emptied meanwhile. */
  async sync(): Promise<number | undefined> {
    const { state } = this.link;
    const sharing = { ...state.unsharedSettings };
    const [epoch, fields] = await this.link.ask(async (client) => {
      if (Object.keys(sharing).length > 0) await client.hSet(SETTINGS_KEY, sharing).then(() => announce(client));
      return client.multi().get(EPOCH_KEY).hGetAll(SETTINGS_KEY).exec<"typed">();
    });
    if (epoch !== state.epoch) return undefined;
    if (Object.keys(sharing).length > 0) await this.link.countWrite();
    for (const [name, value] of Object.entries(sharing)) {
      if (state.unsharedSettings[name] === value) delete state.unsharedSettings[name];
    }
    state.settings = { ...fields, ...state.unsharedSettings };
    const { settings, unread } = settingsFrom(this.saved.shipped, state.settings, this.saved.current);
    this.#isAdopting = true;
    try {
      this.saved.replace(settings);
    } finally {
      this.#isAdopting = false;
    }
    return unread;
  }
}
