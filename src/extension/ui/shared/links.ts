import { type Query, routeHash, type View } from "../../../core/formats/report";

/** The attributes of a link to a view. From the popup it opens a tab. */
export function linkTo(view: View, query?: Query) {
  const hash = routeHash(view, query);
  return location.pathname.includes("/popup/")
    ? { href: `../dashboard/index.html${hash}`, target: "_blank" }
    : { href: hash };
}
