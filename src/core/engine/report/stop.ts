import type { AccountReport, StopReport } from "../../figures/figures";
import type { Provider } from "../../providers/provider";
import type { Call } from "../../records/call";
import type { Context } from "../../records/context";
import type { Day } from "../../records/day";
import { isInFlight } from "../../records/outcome";
import { SIGN } from "../../records/packed";
import { isIgnored } from "../../records/settings";
import { mayYetCost } from "../../records/unpriced";
import { creditsOf, roundCredits, sum } from "../../utilities/lists";
import { DAY_MS, localDayStart, toIso } from "../../utilities/time";
import { signsSince } from "../derive/signs";
import { totalOf } from "../derive/totals";
import { hasNotLifted } from "./relay-caps";
import { blocksOf, hostOf, isBlocked, LOCAL_FILE, sitesSince } from "./sites";

// Whether an account's calls are stopped at its budget is derived like any figure, so it cannot outlive its reason.

type Asked = Pick<AccountReport, "kind" | "keys" | "dailyBudget" | "stopAtBudget" | "resumedUntil" | "spentToday">;

interface Use {
  provider: Provider;
  days: readonly Day[];
  latestCalls: readonly Call[];
  unpricedCredits: number;
  /** The recent days of the provider's other accounts. */
  othersDays(): readonly Day[];
}

/** For this long, a site that has called with an account counts as one of its sites. */
const SITE_IN_USE_MS = 7 * DAY_MS;
/** A rule takes only such names. An ignored name may also be a script's. */
const HOST_NAME = /^[a-z\d_.-]+$/;

/** What a call counts for against a budget. */
export const chargeOf = (call: Call) => call.credits + mayYetCost(call);

const isOwnSite = ({ ownHosts }: Provider, site: string) => ownHosts.includes(hostOf(site));

/** A call that no site can be found for goes under the API's own host. */
export const isBlockable = (provider: Provider, site: string) =>
  !isOwnSite(provider, site) && site !== new URL(provider.origin).host && site !== LOCAL_FILE;

const sitesInUse = ({ store, now }: Context, days: readonly Day[]) =>
  sitesSince(days, store.profile.source, now - SITE_IN_USE_MS).filter(
    (site): site is string => site !== null && site !== LOCAL_FILE,
  );

/** What a paired relay does with this budget. One that does not answer keeps to the last that it took. */
function relaysPart({ store, now }: Context, { kind, keys, dailyBudget }: Asked) {
  const { relay } = store.profile.host;
  const cap = relay?.guard?.caps.find(
    (each) => each.credits === dailyBudget && keys.some(({ id }) => each.keyIds?.includes(id)),
  );
  const isRefusing = cap?.isRefusing === true && hasNotLifted(cap, now);
  const holdsBudget = kind !== "signed-in" && relay !== undefined && (!relay.error || isRefusing);
  return { holdsBudget, isRefusing: isRefusing && !relay?.error };
}

/** Where today's calls came from that neither a rule nor the relay can stop. */
function outOfReach(context: Context, asked: Asked, use: Use, sitesToday: (string | null)[], hasRelay: boolean) {
  const { source } = context.store.profile;
  const reachedDays = use.days.filter((day) => hasRelay || day.source === source);
  const reached = creditsOf(totalOf(reachedDays, [], localDayStart(context.now)));
  const places: StopReport["outOfReach"] = [];
  if (sitesToday.some((site) => site !== null && isOwnSite(use.provider, site))) places.push("own-site");
  if (sitesToday.includes(null)) places.push("no-site");
  const ownDays = use.days.filter((day) => day.source === source);
  if (signsSince(ownDays, SIGN.noOrigin, localDayStart(context.now)).length > 0) places.push("no-origin");
  if (roundCredits(asked.spentToday - reached) > 0) places.push(hasRelay ? "around-relay" : "no-relay");
  return places;
}

export function stopOf(
  context: Context,
  asked: Asked,
  use: Use,
): Pick<AccountReport, "stop" | "stoppedUntil" | "stoppedSites"> {
  const { now } = context;
  const { settings, source } = context.store.profile;
  const { dailyBudget, stopAtBudget, resumedUntil, spentToday } = asked;
  if (!stopAtBudget || dailyBudget === null || resumedUntil || settings.paused) {
    return { stop: null, stoppedUntil: null, stoppedSites: [] };
  }

  const sitesToday = sitesSince(use.days, source, localDayStart(now));
  const canBeBlocked = (site: string) => !isIgnored(settings, site) && isBlockable(use.provider, site);
  const sites = sitesToday.filter((site) => site !== null).filter(canBeBlocked);
  const ignoredHosts = settings.ignoredSites.filter((site) => HOST_NAME.test(site));
  const relay = relaysPart(context, asked);
  const underWay = sum(use.latestCalls.filter(isInFlight), chargeOf);
  const { unpricedCredits } = use;
  const stop: StopReport = {
    room: roundCredits(dailyBudget - spentToday - unpricedCredits - underWay),
    unpricedCredits,
    sites: sites.sort(),
    otherSites: [...sitesInUse(context, use.othersDays()), ...ignoredHosts].sort(),
    stopsScripts: relay.isRefusing || (relay.holdsBudget && spentToday + unpricedCredits >= dailyBudget),
    outOfReach: outOfReach(context, asked, use, sitesToday, relay.holdsBudget),
  };
  const stoppedSites = stop.room <= 0 ? stop.sites : [];
  const stopsAnything = stoppedSites.length > 0 || stop.stopsScripts;
  return { stop, stoppedSites, stoppedUntil: stopsAnything ? toIso(localDayStart(now, 1)) : null };
}

type Stopped = Pick<AccountReport, "id" | "label" | "stop" | "stoppedSites">;

/** A rule cannot tell keys or ports apart, so another account's stop can block this one's sites too. */
export function blockedByOf(
  context: Context,
  account: Stopped,
  days: readonly Day[],
  ofProvider: readonly Stopped[],
): AccountReport["blockedBy"] {
  for (const { id, label, stop, stoppedSites } of ofProvider) {
    if (id === account.id || !stop || stoppedSites.length === 0) continue;
    const blocks = blocksOf(stoppedSites, stop.otherSites);
    const sites = sitesInUse(context, days).filter((site) => isBlocked(blocks, site));
    if (sites.length > 0) return { account: id, label, sites: sites.sort() };
  }
  return null;
}
