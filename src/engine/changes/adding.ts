import * as v from "valibot";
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
import { isSame } from "../basics/lists";
import { UserError } from "../basics/words";
import type { Context } from "../records/context";
import { ADDED_ID } from "../records/profile";
import { retrySetAside } from "./aside";

type Address = Added["addresses"][number];

export type AddingEvent =
  /** Only an edit may take the place of a definition that is watched. */
  | { type: "add-provider"; addition: Addition; isEdit?: boolean }
  | { type: "enable-provider" | "remove-provider"; provider: string }
  | ({ type: "add-address" } & Address)
  | { type: "remove-address"; base: string }
  /** For a host that keeps the list itself, and has checked it. */
  | { type: "take-providers"; providers: Added["providers"] };

const save = ({ store }: Context, added: Added) => store.put("profile", { ...added, id: ADDED_ID });

function put(context: Context, addition: Addition, isWatched: boolean): void {
  const lagOf = () => context.providers.get(idOf(addition))?.balanceLagMs;
  const before = lagOf();
  save(context, withAddition(context.store.added, addition, isWatched));
  // The days were summed up with the other lag.
  if (before !== undefined && before !== lagOf()) context.store.changeProfile({ derivedBy: "" });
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
function remove(context: Context, id: string): void {
  const { store } = context;
  const entry = entryOf(store.added, id);
  if (!entry) throw new UserError("That provider was not added, so it cannot be removed.");
  const keys = store.inMemory("keys").filter(({ provider }) => provider === id);
  for (const key of keys) store.delete("tracking", key.id);
  put(context, entry.addition, false);
  const others = store.added.providers.filter(({ addition }) => idOf(addition) !== id);
  if (keys.length === 0) save(context, { ...store.added, providers: others });
}

export async function changeAdded(context: Context, event: AddingEvent): Promise<void> {
  const { shipped, store } = context;
  const { added } = store;
  switch (event.type) {
    case "add-provider": {
      const id = idOf(event.addition);
      const known = entryOf(added, id);
      if (known?.isWatched && !event.isEdit) refuse(`"id" is taken by ${context.providers.get(id)?.name}: ${id}.`);
      return watch(context, event.addition);
    }
    case "enable-provider":
      return watch(context, entryOf(added, event.provider)?.addition ?? event.provider);
    case "remove-provider":
      return remove(context, event.provider);
    case "add-address": {
      const address = { provider: event.provider, base: event.base };
      if (added.addresses.some((each) => isSame(each, address))) return;
      refuse(faultOfAddress(shipped, added, address));
      return save(context, { ...added, addresses: [...added.addresses, address] });
    }
    case "take-providers": {
      const changed = event.providers.filter((entry) => !isSame(entry, entryOf(added, idOf(entry.addition))));
      for (const { addition, isWatched } of changed) put(context, addition, isWatched);
      return changed.length > 0 ? retrySetAside(context) : undefined;
    }
    case "remove-address":
      return save(context, { ...added, addresses: added.addresses.filter(({ base }) => base !== event.base) });
  }
}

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
  for (const address of theirs.addresses) {
    if (!faultOfAddress(shipped, store.added, address))
      save(context, { ...store.added, addresses: [...store.added.addresses, address] });
  }
  return (["providers", "addresses"] as const).filter((name) => store.added[name].length > before[name].length);
}
