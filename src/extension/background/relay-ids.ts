import type { Budgets, JournalPage } from "../../core/formats/relay";
import { areOneApi } from "../../core/providers/base-url";
import type { Provider } from "../../core/providers/provider";
import { apiBase } from "../../core/providers/requests";
import { withProviderId } from "../../core/records/key-kinds";
import type { GuardState } from "../../core/records/relay-guard";

// A described API is known by its base, and a relay may have another id for it than this profile has.

/** The id here, by the relay's, where the two differ. */
export type IdsHere = ReadonlyMap<string, string>;

export function idsHere(guard: GuardState | undefined, providers: readonly Provider[]): IdsHere {
  const ids = new Map<string, string>();
  for (const [id, base] of Object.entries(guard?.bases ?? {})) {
    const onBase = providers.filter((provider) => areOneApi(apiBase(provider), base));
    const same = onBase.find(({ isOff }) => !isOff) ?? onBase.find((provider) => provider.id === id) ?? onBase[0];
    if (same && same.id !== id) ids.set(id, same.id);
  }
  return ids;
}

/** The same page, in this profile's ids. Its calls have yet to be checked. */
export function withIdsHere(page: JournalPage, ids: IdsHere): JournalPage {
  const { calls, providers, guard } = page;
  if (!guard || ids.size === 0) return page;
  const here = (id: string) => ids.get(id) ?? id;
  const withProvider = <Row extends { provider: string }>(row: Row) => ({ ...row, provider: here(row.provider) });
  function callHere(entry: unknown): unknown {
    const call = Object(entry);
    if (!ids.has(call.provider) || typeof call.keyId !== "string") return entry;
    return { ...withProvider(call), keyId: withProviderId(call.keyId, here) };
  }
  return {
    ...page,
    calls: calls.map(callHere),
    providers: providers?.filter((addition) => !ids.has(Object(addition).id)),
    guard: {
      ...guard,
      caps: guard.caps.map(withProvider),
      refusals: guard.refusals.map(withProvider),
      prices: guard.prices?.map(withProvider),
    },
  };
}

/** Under each id that the relay has for its provider. */
export function withRelaysIds(budget: Budgets["budgets"][number], ids: IdsHere): Budgets["budgets"] {
  const relaysIds = [...ids.keys()].filter((id) => ids.get(id) === budget.provider);
  if (relaysIds.length === 0) return [budget];
  return relaysIds.map((provider) => ({
    ...budget,
    provider,
    keyIds: budget.keyIds.map((keyId) => withProviderId(keyId, () => provider)),
  }));
}
