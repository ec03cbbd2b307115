import type { KeyOwner } from "../../../core/formats/report";

/** What can stand around a key that is copied from an `.env` file, JSON or a header. */
const AROUND_A_KEY = /[\s\p{Cf}"'`“”‘’<=:]+/u;

/** The providers whose key this may be. Only a prefix that one of them alone uses says whose it is. */
export function ownersOf(pasted: string, all: readonly KeyOwner[]): { owners: KeyOwner[]; isCertain: boolean } {
  const words = pasted.split(AROUND_A_KEY).filter(Boolean);
  const byPrefix = all.filter(({ keyPrefix }) => keyPrefix !== "" && words.some((word) => word.startsWith(keyPrefix)));
  if (byPrefix.length > 0) return { owners: byPrefix, isCertain: byPrefix.length === 1 };
  return { owners: words.length > 0 ? all.filter(({ givesBalance }) => givesBalance) : [], isCertain: false };
}
