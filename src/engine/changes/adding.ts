import * as v from "valibot";
import { UserError } from "../../basics/errors";
import { isSame } from "../../basics/lists";
import {
  type Added,
  type Addition,
  AdditionSchema,
  entryOf,
  faultOfAddition,
  faultOfAddress,
  idOf,
  withAddition,
} from "../../providers/added";
import type { Context } from "../records/context";
import { ADDED_ID } from "../records/profile";
import { retrySetAside } from "./aside";

type Address = Added["addresses"][number];

const save = ({ store }: Context, added: Added) => store.put("profile", { ...added, id: ADDED_ID });

function put(context: Context, addition: Addition, isWatched: boolean): void {
  const lagOf = () => context.providers.get(idOf(addition))?.balanceLagMs;
  const before = lagOf();
  save(context, withAddition(context.store.added, addition, isWatched));
  // The days were summed up with the other lag.
  if (before !== undefined && before !== lagOf()) context.store.changeProfile({ derivedBy: "" });
}

/** Gives the reason if it cannot be added. */
function addAddress(context: Context, address: Address): string | undefined {
  const { added } = context.store;
  const fault = faultOfAddress(context.shipped, added, address);
  if (!fault) save(context, { ...added, addresses: [...added.addresses, address] });
  return fault;
}

function refuse(fault: string | undefined): void {
  if (fault) throw new UserError(fault);
}

async function watch(context: Context, addition: Addition): Promise<void> {
  refuse(faultOfAddition(context.shipped, context.store.added, addition, true));
  put(context, addition, true);
  await retrySetAside(context);
}

/** Its history stays, and with that its name. Its tracked keys go. */
function remove(context: Context, { provider: id }: { provider: string }): void {
  const { store } = context;
  const entry = entryOf(store.added, id);
  if (!entry) throw new UserError("That provider was not added, so it cannot be removed.");
  const keys = store.inMemory("keys").filter(({ provider }) => provider === id);
  for (const key of keys) store.delete("tracking", key.id);
  put(context, entry.addition, false);
  const others = store.added.providers.filter(({ addition }) => idOf(addition) !== id);
  if (keys.length === 0) save(context, { ...store.added, providers: others });
}

/** What the user has added. */
export const ADDING_EVENTS = {
  /** Only an edit may take the place of a definition that is watched. */
  "add-provider"(context: Context, { addition, isEdit }: { addition: Addition; isEdit?: boolean }) {
    const known = context.providers.get(idOf(addition));
    if (known?.kind === "defined" && !known.isOff && !isEdit) refuse(`"id" is taken by ${known.name}: ${known.id}.`);
    return watch(context, addition);
  },
  "enable-provider": (context: Context, { provider }: { provider: string }) =>
    watch(context, entryOf(context.store.added, provider)?.addition ?? provider),
  "remove-provider": remove,
  "add-address"(context: Context, { provider, base }: Address) {
    if (!context.providers.get(provider)?.addresses?.includes(base)) refuse(addAddress(context, { provider, base }));
  },
  "remove-address"(context: Context, { base }: { base: string }) {
    const { added } = context.store;
    save(context, { ...added, addresses: added.addresses.filter((address) => address.base !== base) });
  },
  /** For a host that keeps the list itself, and has checked it. */
  async "take-providers"(context: Context, { providers }: Pick<Added, "providers">) {
    const changed = providers.filter((entry) => !isSame(entry, entryOf(context.store.added, idOf(entry.addition))));
    for (const { addition, isWatched } of changed) put(context, addition, isWatched);
    if (changed.length > 0) await retrySetAside(context);
  },
};

/** A relay's providers name its calls. They start no watching, and change none that the user has watched. */
export async function learnProviders(context: Context, given: readonly unknown[]): Promise<void> {
  const { shipped, store } = context;
  const before = store.added;
  for (const { success, output: addition } of given.map((each) => v.safeParse(AdditionSchema, each))) {
    if (!success) continue;
    const known = entryOf(store.added, idOf(addition));
    if (known?.isWatched || isSame(known?.addition, addition)) continue;
    if (!faultOfAddition(shipped, store.added, addition, false)) put(context, addition, false);
  }
  if (store.added !== before) await retrySetAside(context);
}

/** What is here stands. A definition that overlaps one here comes in unwatched. Gives what was new. */
export function restoreAdded(context: Context, theirs: Added): ("providers" | "addresses")[] {
  const { shipped, store } = context;
  const before = store.added;
  for (const { addition, isWatched } of theirs.providers) {
    const fits = (watched: boolean) => !faultOfAddition(shipped, store.added, addition, watched);
    if (!entryOf(store.added, idOf(addition)) && fits(false)) put(context, addition, isWatched && fits(true));
  }
  for (const address of theirs.addresses) addAddress(context, address);
  return (["providers", "addresses"] as const).filter((name) => store.added[name].length > before[name].length);
}
