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
import { areOneApi } from "../../providers/base-url";
import { apiBase } from "../../providers/requests";
import type { Context } from "../../records/context";
import { newKey } from "../../records/key";
import { addressKeyId } from "../../records/key-kinds";
import { ADDED_ID } from "../../records/profile";
import { UserError } from "../../utilities/errors";
import { isSame } from "../../utilities/lists";
import { giveAddressKey } from "./addresses";
import { retrySetAside } from "./aside";

type Entry = Added["providers"][number];
type Address = Added["addresses"][number];

const save = ({ store }: Context, added: Added) => store.put("profile", { ...added, id: ADDED_ID });

function put(context: Context, { addition, isWatched, isFromRelay }: Entry): void {
  const id = idOf(addition);
  const before = context.providers.get(id);
  save(context, withAddition(context.store.added, addition, isWatched, isFromRelay));
  // The days were summed up with the other lag.
  if (before && before.balanceLagMs !== context.providers.get(id)?.balanceLagMs) {
    context.store.changeProfile({ derivedBy: "" });
  }
  if (isWatched && before?.isOff !== false) wakeAddresses(context, id);
}

/** Gives the reason if it cannot be added. */
function addAddress(context: Context, address: Address): string | undefined {
  const { added } = context.store;
  const fault = faultOfAddress(context.shipped, added, address);
  if (!fault) save(context, { ...added, addresses: [...added.addresses, address] });
  return fault;
}

/** Gives those that it took off the list. */
function takeAddresses(context: Context, id: string): Address[] {
  const { added } = context.store;
  save(context, { ...added, addresses: added.addresses.filter(({ provider }) => provider !== id) });
  return added.addresses.filter(({ provider }) => provider === id);
}

/** Each is checked again, since another provider may have been given it while this one was off. */
function wakeAddresses(context: Context, id: string): void {
  for (const address of takeAddresses(context, id)) addAddress(context, address);
}

function refuse(fault: string | undefined): void {
  if (fault) throw new UserError(fault);
}

async function watch(context: Context, addition: Addition): Promise<void> {
  refuse(faultOfAddition(context.shipped, context.store.added, addition, true));
  put(context, { addition, isWatched: true });
  await retrySetAside(context);
}

/** Its history stays, and with that its name and addresses. Its tracked keys go. A definition with no history goes whole. */
function remove(context: Context, { provider: id }: { provider: string }): void {
  const { store } = context;
  const entry = entryOf(store.added, id);
  if (!entry) throw new UserError("That provider was not added, so it cannot be removed.");
  const keys = store.inMemory("keys").filter(({ provider }) => provider === id);
  for (const key of keys) store.delete("tracking", key.id);
  put(context, { addition: entry.addition, isWatched: false });
  if (keys.length > 0) return;
  if (typeof entry.addition !== "string") takeAddresses(context, id);
  const others = store.added.providers.filter(({ addition }) => idOf(addition) !== id);
  save(context, { ...store.added, providers: others });
}

/** What the user has added. */
export const ADDING_EVENTS = {
  /** Only an edit may take the place of a definition that is watched, or that is of another API. */
  "add-provider"(context: Context, { addition, isEdit }: { addition: Addition; isEdit?: boolean }) {
    const known = context.providers.get(idOf(addition));
    const isReturning = known?.isOff && typeof addition !== "string" && areOneApi(apiBase(known), addition.base);
    if (known?.kind === "defined" && !isReturning && !isEdit) refuse(`${known.name} is already added.`);
    return watch(context, addition);
  },
  "enable-provider": (context: Context, { provider }: { provider: string }) =>
    watch(context, entryOf(context.store.added, provider)?.addition ?? provider),
  "remove-provider": remove,
  /** `account` is the one whose key the server at that address uses. */
  "add-address"(context: Context, { provider, base, account }: Address & { account?: string }) {
    const { store, providers, now } = context;
    if (!providers.get(provider)?.addresses?.includes(base)) refuse(addAddress(context, { provider, base }));
    if (account === undefined) return;
    if (store.peek("keys", account)?.provider !== provider) refuse("That is no account of this provider.");
    const id = addressKeyId(provider, base);
    giveAddressKey(context, store.peek("keys", id) ?? newKey(provider, id, now), account);
  },
  "remove-address"(context: Context, { base }: { base: string }) {
    const { added } = context.store;
    save(context, { ...added, addresses: added.addresses.filter((address) => address.base !== base) });
  },
  /** For a host that keeps the list itself, and has checked it. */
  async "take-providers"(context: Context, { providers }: Pick<Added, "providers">) {
    const changed = providers.filter((entry) => !isSame(entry, entryOf(context.store.added, idOf(entry.addition))));
    for (const entry of changed) put(context, entry);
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
    if (faultOfAddition(shipped, store.added, addition, false)) continue;
    put(context, { addition, isWatched: false, isFromRelay: !known || known.isFromRelay });
  }
  if (store.added !== before) await retrySetAside(context);
}

/** That of a provider that is off waits, unchecked, until it is watched. */
function restoreAddress(context: Context, address: Address): void {
  const { added } = context.store;
  const provider = context.providers.get(address.provider);
  if (provider && !provider.isOff) {
    addAddress(context, address);
  } else if (!added.addresses.some(({ base }) => base === address.base)) {
    save(context, { ...added, addresses: [...added.addresses, address] });
  }
}

/** History needs its provider's name. That starts no watching, and is no word of the user's here. */
const asNameOnly = ({ addition }: Entry): Entry => ({ addition, isWatched: false, isFromRelay: true });

/**
 * What the user has said here stands, and what only a relay has named yields. A definition that overlaps one here comes in
 * unwatched. Gives what was new.
 */
export function restoreAdded(context: Context, theirs: Added, withSettings: boolean): ("providers" | "addresses")[] {
  const { shipped, store } = context;
  const before = store.added;
  for (const entry of withSettings ? theirs.providers : theirs.providers.map(asNameOnly)) {
    const ours = entryOf(store.added, idOf(entry.addition));
    const isUnsaid = !ours || (ours.isFromRelay && !entry.isFromRelay);
    const fits = (isWatched: boolean) => !faultOfAddition(shipped, store.added, entry.addition, isWatched);
    if (isUnsaid && fits(false)) put(context, { ...entry, isWatched: entry.isWatched && fits(true) });
  }
  if (!withSettings) return [];
  for (const address of theirs.addresses) restoreAddress(context, address);
  return (["providers", "addresses"] as const).filter((name) => !isSame(store.added[name], before[name]));
}
