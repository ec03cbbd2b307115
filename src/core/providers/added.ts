import * as v from "valibot";
import { define } from "./define";
import { BaseSchema, type Definition, DefinitionSchema } from "./definition";
import { isReservedId } from "./ids";
import type { Provider } from "./provider";
import { basesOf, isUnder } from "./requests";

const MAX_DEFINITIONS = 100;
const MAX_ADDRESSES = 100;

/** A preset by its id, or a definition. */
export const AdditionSchema = v.lazy((given) => (typeof given === "string" ? v.string() : DefinitionSchema));
export type Addition = string | Definition;

/**
 * What a user has added. A provider that is not watched only names the calls of its history, or those of a relay, and its
 * addresses wait until it is watched again. Of one that `isFromRelay`, the user has said nothing.
 */
export const AddedSchema = v.object({
  providers: v.array(
    v.object({ addition: AdditionSchema, isWatched: v.boolean(), isFromRelay: v.optional(v.boolean()) }),
  ),
  addresses: v.array(v.object({ provider: v.string(), base: BaseSchema })),
});
export type Added = v.InferOutput<typeof AddedSchema>;

export const NOTHING_ADDED: Added = { providers: [], addresses: [] };

export interface Shipped {
  builtIn: readonly Provider[];
  presets: readonly Definition[];
}

export const idOf = (addition: Addition) => (typeof addition === "string" ? addition : addition.id);

export const definitionsIn = ({ providers }: Added): Definition[] =>
  providers.flatMap(({ addition }) => (typeof addition === "string" ? [] : addition));

/** Every provider that is known, watched or not. */
export function providersOf({ builtIn, presets }: Shipped, { providers, addresses }: Added): Provider[] {
  const added = providers.flatMap(({ addition, isWatched }) => {
    const isPreset = typeof addition === "string";
    const definition = isPreset ? presets.find(({ id }) => id === addition) : addition;
    return definition ? { ...define(definition, isPreset ? "preset" : "defined"), isOff: !isWatched } : [];
  });
  return [...builtIn, ...added].map((provider) => ({
    ...provider,
    addresses: addresses.flatMap((address) =>
      address.provider === provider.id && !provider.isOff ? address.base : [],
    ),
  }));
}

/** Each call must have one owner. A preset's base is its own even while it is off. */
function overlapOf(shipped: Shipped, added: Added, base: string, ownId?: string): string | undefined {
  const taken = providersOf(shipped, added).flatMap((provider) => {
    const bases = provider.id === ownId ? (provider.addresses ?? []) : basesOf(provider);
    return provider.isOff ? [] : bases.map((each) => ({ name: provider.name, base: each }));
  });
  const isInside = (inner: string, outer: string) => isUnder(outer.toLowerCase(), inner.toLowerCase());
  const other = [...taken, ...shipped.presets].find((each) => isInside(base, each.base) || isInside(each.base, base));
  return other && `"base" overlaps ${other.base}, which is for ${other.name}.`;
}

/** Why it cannot be known, or also watched, in place of any provider with its id. */
export function faultOfAddition(shipped: Shipped, added: Added, addition: Addition, isWatched: boolean) {
  if (typeof addition === "string") {
    const ids = shipped.presets.map(({ id }) => id);
    return ids.includes(addition) ? undefined : `There is no such preset. Choose from: ${ids.join(", ")}.`;
  }
  const { id, base } = addition;
  const owner = [...shipped.builtIn, ...shipped.presets].find((each) => each.id === id);
  if (owner || isReservedId(id)) return `"id" is taken${owner ? ` by ${owner.name}` : ""}: ${id}.`;
  const others = added.providers.filter((each) => typeof each.addition !== "string" && each.addition.id !== id);
  if (others.length >= MAX_DEFINITIONS) return `There can be at most ${MAX_DEFINITIONS} definitions.`;
  return isWatched ? overlapOf(shipped, added, base, id) : undefined;
}

export function faultOfAddress(shipped: Shipped, added: Added, { provider, base }: Added["addresses"][number]) {
  if (!providersOf(shipped, added).some(({ id, isOff }) => id === provider && !isOff)) {
    return '"provider" is not one that is watched. Switch it on first.';
  }
  if (added.addresses.length >= MAX_ADDRESSES) return `There can be at most ${MAX_ADDRESSES} addresses.`;
  return overlapOf(shipped, added, base);
}

export const entryOf = ({ providers }: Added, id: string) => providers.find(({ addition }) => idOf(addition) === id);

/** For the command, which watches each preset until it is switched off. */
export const withPresetsWatched = ({ presets }: Shipped, added: Added = NOTHING_ADDED): Added =>
  presets.reduce((all, { id }) => (entryOf(all, id) ? all : withAddition(all, id, true)), added);

/** It takes the place of any with its id. */
export function withAddition(added: Added, addition: Addition, isWatched: boolean, isFromRelay?: boolean): Added {
  const before = entryOf(added, idOf(addition));
  const entry = { addition, isWatched, ...(isFromRelay && { isFromRelay }) };
  return {
    providers: before ? added.providers.map((each) => (each === before ? entry : each)) : [...added.providers, entry],
    addresses: added.addresses,
  };
}
