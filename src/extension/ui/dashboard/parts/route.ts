import { useLayoutEffect, useState } from "preact/hooks";
import type { AccountReport } from "../../../../core/figures/figures";
import { type Query, type Report, routeHash, type View } from "../../../../core/formats/report";

export interface ViewProps {
  report: Report;
  query: Query;
  now: number;
}

export function readRoute(): { view: string; query: Query } {
  const [, view = "", search] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { view: view || "overview", query: Object.fromEntries(new URLSearchParams(search)) };
}

export function useRoute() {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(readRoute());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

/** Changes the view's filters, without an entry in the browser's history for each keystroke. */
export function setQuery(change: Query): void {
  const { view, query } = readRoute();
  location.replace(routeHash(view as View, { ...query, ...change }));
}

/** The filters that follow the user from one view to the next. */
export const scopeOf = ({ account, range, from, to }: Query): Query => ({ account, range, from, to });

/** An account is found by any of its keys, so a bookmark outlasts a merge. */
export const accountOfKey = (accounts: readonly AccountReport[], keyId: string | undefined) =>
  accounts.find(({ keys }) => keys.some(({ id }) => id === keyId));

/** The query without the filters on an account or a key that is gone, and the names of those filters. */
export function withoutGone({ accounts }: Report, query: Query) {
  const gone = (["account", "key"] as const).filter((name) => query[name] && !accountOfKey(accounts, query[name]));
  const account = accountOfKey(accounts, query.account)?.id;
  return { gone, query: { ...query, account, key: gone.includes("key") ? undefined : query.key } };
}

/** By provider and then by name, since the report's own order shifts with each throttle. */
export function inSteadyOrder(report: Report): Report {
  const byName = report.accounts.toSorted((a, b) => (a.label.toLowerCase() < b.label.toLowerCase() ? -1 : 1));
  return {
    ...report,
    accounts: report.providers.flatMap(({ id }) => byName.filter(({ provider }) => provider === id)),
  };
}

export function chosenAccounts({ accounts }: Report, query: Query) {
  const chosen = accounts.filter(({ id }) => id === query.account);
  return chosen.length > 0 ? chosen : accounts;
}
