import { definitionsIn, idOf, NOTHING_ADDED } from "../../providers/added";
import { areOneApi } from "../../providers/base-url";
import type { Definition } from "../../providers/definition";
import { freeId } from "../../providers/ids";
import type { Context } from "../../records/context";
import { withProviderId } from "../../records/key-kinds";
import type { Facts } from "../../records/tables";

// A described API is known by its base. Its id is only what one profile happens to call it, and begins each of its keys' ids.

/** The id here of each API that the backup calls by another. */
function idsHere({ store }: Context, facts: Facts): Map<string, string> {
  const ours = definitionsIn(store.added);
  const theirs = definitionsIn(facts.added ?? NOTHING_ADDED);
  const takenIds = [...ours, ...theirs].map(({ id }) => id);

  /** With the same id and another base, a key in common shows that one API has moved. */
  function isAnotherApi({ id }: Definition): boolean {
    const keys = facts.keys.filter(({ provider }) => provider === id);
    return ours.some((own) => own.id === id) && keys.length > 0 && !keys.some((key) => store.peek("keys", key.id));
  }

  const ids = new Map<string, string>();
  for (const definition of theirs) {
    const onSameBase = ours.filter(({ base }) => areOneApi(base, definition.base));
    const same = onSameBase.find(({ id }) => id === definition.id) ?? onSameBase[0];
    const id = same?.id ?? (isAnotherApi(definition) ? freeId(definition.id, takenIds) : definition.id);
    takenIds.push(id);
    if (id !== definition.id) ids.set(definition.id, id);
  }
  return ids;
}

/** The same facts, with each described API under the id that it has here, or a new one if its own is another API's. */
export function withIdsOfThisProfile(context: Context, facts: Facts): Facts {
  const ids = idsHere(context, facts);
  if (ids.size === 0 || !facts.added) return facts;

  const providerHere = (id: string) => ids.get(id) ?? id;
  const idHere = (keyOrDayId: string) => withProviderId(keyOrDayId, providerHere);
  const withProvider = <Row extends { provider: string }>(row: Row) => ({
    ...row,
    provider: providerHere(row.provider),
  });
  const withKeyId = <Row extends { keyId: string }>(row: Row) => ({ ...row, keyId: idHere(row.keyId) });
  return {
    ...facts,
    keys: facts.keys.map((key) => ({
      ...withProvider(key),
      id: idHere(key.id),
      links: key.links.map(withKeyId),
    })),
    days: facts.days.map((day) => ({ ...withKeyId(withProvider(day)), id: idHere(day.id) })),
    calls: facts.calls.map(withProvider).map(withKeyId),
    readings: facts.readings.map(withProvider).map(withKeyId),
    added: {
      providers: facts.added.providers.map(({ addition, ...entry }) => ({
        addition: typeof addition === "string" ? addition : { ...addition, id: providerHere(idOf(addition)) },
        ...entry,
      })),
      addresses: facts.added.addresses.map(withProvider),
    },
  };
}
