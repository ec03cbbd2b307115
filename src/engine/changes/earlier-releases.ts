import { groupBy, highest } from "../../utilities/lists";
import type { EndpointNews, Key, Link } from "../records/key";

/** A merge that balances had overruled must not come into force, so that verdict becomes an answer. Any other pair is asked about. */
function answersOf({ sharing = [] }: Key, at: number): Link[] {
  const newest = [...groupBy(sharing, ({ keyId }) => keyId).values()].map(([verdict]) => verdict);
  return newest.flatMap(({ keyId, shared }) => (shared ? [] : { keyId, at, kind: "separate" as const }));
}

function withLastCostListed({ lastCost, ...news }: EndpointNews): EndpointNews {
  return lastCost === undefined ? news : { ...news, costs: [...(news.costs ?? []), { reported: lastCost }] };
}

/** These keys, without the fields that only releases up to 0.3 wrote. */
export function upgradedKeys(keys: readonly Key[]): Key[] {
  const dates = keys.flatMap(({ lastSeenAt, links }) => [lastSeenAt, ...links.map(({ at }) => at)]);
  const afterAll = highest(dates) + 1;
  return keys.map((key) => {
    const { sharing, ...rest } = key;
    if (!sharing) return key;
    const answers = answersOf(key, afterAll);
    const links = key.links.filter((link) => !answers.some(({ keyId }) => keyId === link.keyId));
    return { ...rest, links: [...links, ...answers], endpoints: key.endpoints?.map(withLastCostListed) };
  });
}
