import type { Block } from "../../core/engine/report/sites";
import type { Provider } from "../../core/providers/provider";
import { basesOf } from "../../core/providers/requests";
import { groupBy } from "../../core/utilities/lists";

export type Rule = Omit<chrome.declarativeNetRequest.Rule, "id">;
type Condition = chrome.declarativeNetRequest.RuleCondition;
type Methods = Condition["requestMethods"];
type Callers = Pick<Condition, "initiatorDomains" | "excludedInitiatorDomains">;

/** Chrome takes no regular expression as long as a base and a route can be, so each way to end one has a rule. */
const filtersFor = (start: string, isPrefix: boolean) =>
  ["|", "?", ...(isPrefix ? ["/"] : ["/|", "/?"])].map((ending) => `|${start}${ending}`);

/** Blocks these callers' calls to one base, but for its free routes. As in pricing, the first route that matches decides. */
function rulesFor({ endpoints, onlyEndpoints }: Provider, base: string, callers: Callers): Rule[] {
  const count = onlyEndpoints ? endpoints.length : endpoints.findLastIndex(({ price }) => price === "free") + 1;
  const routes = endpoints.slice(0, count).flatMap(({ route, price, when }, index) => {
    const [methods = "", path = ""] = route.toLowerCase().split(" ");
    return filtersFor(base + path.replace(/\{\w+\}/g, "*").replace(/\/$/, ""), false).map(
      (urlFilter): Rule => ({
        priority: count + 1 - index,
        action: { type: price === "free" && !when ? "allow" : "block" },
        condition: { ...callers, urlFilter, requestMethods: methods.split("|") as Methods },
      }),
    );
  });
  // A free call needs its preflight.
  const rest = filtersFor(base, true).map(
    (urlFilter): Rule => ({
      priority: 1,
      action: { type: "block" },
      condition: { ...callers, urlFilter, excludedRequestMethods: ["options"] as Methods },
    }),
  );
  return onlyEndpoints ? routes : [...rest, ...routes];
}

/** The browser's rules for blocking a provider's paid calls. Its own sites are always spared. */
export function stopRules(provider: Provider, blocks: readonly Block[]): Rule[] {
  return [...groupBy(blocks, ({ spared }) => spared.join()).values()].flatMap((alike) => {
    const excluded = [...provider.ownHosts, ...alike[0].spared];
    const callers = {
      initiatorDomains: alike.map(({ host }) => host),
      ...(excluded.length > 0 && { excludedInitiatorDomains: excluded }),
    };
    return basesOf(provider).flatMap((base) => rulesFor(provider, base, callers));
  });
}
