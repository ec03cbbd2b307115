import type { Report } from "../../../../core/formats/report";
import { areOneApi, spellBase, withScheme } from "../../../../core/providers/base-url";
import { freeId } from "../../../../core/providers/ids";
import { apiBase } from "../../../../core/providers/requests";

const slugOf = (text: string) => text.match(/[a-z\d]+/g)?.join("-");

/**
 * The form has no field for an id, so it must never be refused for one. An API that was removed, or that a relay has
 * named, gets its id back, and with that its history.
 */
export function idFor(name: string, base: string, { providers, presets }: Pick<Report, "providers" | "presets">) {
  const url = URL.parse(withScheme(base.trim()));
  const isOnBase = (each: (typeof providers)[number]) => url !== null && areOneApi(apiBase(each), spellBase(url));
  const known = providers.find((each) => each.kind === "defined" && each.isOff && isOnBase(each));
  if (known) return known.id;

  const plainName = name.normalize("NFKD").toLowerCase();
  // Of "搜索 API" only "api" would be left, which tells no API from another.
  const hasOtherLetters = /(?![a-z])\p{L}/u.test(plainName);
  const wanted = (hasOtherLetters ? undefined : slugOf(plainName)) ?? slugOf(url?.host ?? "") ?? "api";
  const takenIds = [...providers, ...presets].map(({ id }) => id);
  return freeId(wanted, takenIds);
}
