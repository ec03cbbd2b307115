export type View = "overview" | "throttles" | "calls" | "accounts" | "settings" | "status" | "welcome";
export type Query = Record<string, string | undefined>;

export function routeHash(view: View, query: Query = {}): string {
  const search = new URLSearchParams(Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]));
  return `#/${view}${search.size > 0 ? `?${search}` : ""}`;
}

/** The attributes of a link to a view. From the popup it opens a tab. */
export function linkTo(view: View, query?: Query) {
  const hash = routeHash(view, query);
  return location.pathname.includes("/popup/")
    ? { href: `../dashboard/index.html${hash}`, target: "_blank" }
    : { href: hash };
}
