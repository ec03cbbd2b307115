import type { AccountReport } from "../engine/report/report";
import type { Provider } from "../providers/provider";
import { basesOf } from "../providers/requests";

type Rule = Omit<chrome.declarativeNetRequest.Rule, "id">;
type Methods = chrome.declarativeNetRequest.RuleCondition["requestMethods"];

/** Chrome takes no regular expression as long as a base and a route can be, so each way to end one has a rule. */
const filtersFor = (start: string, isPrefix: boolean) =>
  ["|", "?", ...(isPrefix ? ["/"] : ["/|", "/?"])].map((ending) => `|${start}${ending}`);

/** Blocks these hosts' calls to one base, but for its free routes. As in pricing, the first route that matches decides. */
function rulesFor({ endpoints, onlyEndpoints, ownHosts }: Provider, base: string, initiatorDomains: string[]): Rule[] {
  const callers = { initiatorDomains, ...(ownHosts.length > 0 && { excludedInitiatorDomains: [...ownHosts] }) };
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

let applied: string | undefined;

/**
 * Has the browser block the sites whose account is at its budget, and no others. They are session rules, so that none is
 * stored, and none can outlast a restart after which its reason has gone.
 */
export async function stopPages(providers: readonly Provider[], accounts: readonly AccountReport[]): Promise<void> {
  const stopped = providers.flatMap((provider) => {
    const sites = accounts.flatMap((account) => (account.provider === provider.id ? account.stoppedSites : []));
    const hosts = [...new Set(sites.map((site) => site.replace(/:\d+$/, "")))].filter(
      (host) => !provider.ownHosts.includes(host),
    );
    return hosts.length > 0 && !provider.isOff ? { provider, hosts: hosts.sort() } : [];
  });
  const rules = stopped.flatMap(({ provider, hosts }) =>
    basesOf(provider).flatMap((base) => rulesFor(provider, base, hosts)),
  );
  const wanted = JSON.stringify(rules);
  if (wanted === applied) return;
  const present = await chrome.declarativeNetRequest.getSessionRules();
  if (present.length + rules.length > 0) {
    await chrome.declarativeNetRequest.updateSessionRules({
      removeRuleIds: present.map(({ id }) => id),
      addRules: rules.map((rule, index) => ({ ...rule, id: index + 1 })),
    });
  }
  applied = wanted;
}
