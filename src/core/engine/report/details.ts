import type { Provider } from "../../providers/provider";
import type { Context } from "../../records/context";
import { planChoicesOf, typedBalancesOf } from "../../records/key";
import { highest, lowest } from "../../utilities/lists";
import { isoOrNull, toIso } from "../../utilities/time";
import { type Account, accountLabel, firstSaid, keyHintsOf, keysWithSettings } from "../derive/accounts";
import { joinedSettings } from "../derive/joined-settings";
import { termsOfPlan } from "../derive/plans";
import { isTracked, wasTakenOver } from "../derive/succession";
import { relayPriceOf } from "./relay-caps";

/** Which account it is, and what the user has said of it. */
export function detailsOf(context: Context, account: Account, provider: Provider, successor?: Account) {
  const { store, now } = context;
  const { id, kind, keys } = account;
  // An account is hidden or silent only if all its keys are.
  const said = keysWithSettings(account).map((key) => key.said);
  const stopping = said.filter(({ stopAtBudget }) => stopAtBudget);
  const ifAhead = (at: number | null) => (at && at > now ? toIso(at) : null);
  const choices = planChoicesOf(keys);
  const choice = choices.at(-1);
  const settings = joinedSettings(said);
  return {
    id,
    provider: provider.id,
    providerName: provider.name,
    kind,
    ...settings,
    usdPer1000: settings.usdPer1000 ?? relayPriceOf(store.profile, provider.id),
    label: accountLabel(account),
    keyHints: keyHintsOf(account),
    keys: keys.map((key) => ({
      id: key.id,
      hint: key.hint,
      tracked: isTracked(context, key),
      trackingError:
        successor || wasTakenOver(context, key, keys) ? null : (store.peek("tracking", key.id)?.error ?? null),
      mergedInto: key.links.find((link) => link.kind === "merged" && store.peek("keys", link.keyId))?.keyId ?? null,
    })),
    firstSeenAt: toIso(account.firstSeenAt),
    lastCallAt: isoOrNull(highest(keys, ({ lastCallAt }) => lastCallAt)),
    replacedBy: successor?.id ?? null,
    plan: choice?.plan ?? null,
    planChoice: choice ? { at: toIso(choice.at), corrected: choice.corrected === true } : null,
    planTerms: choices.map(({ at, plan, yearly }) => ({ at: toIso(at), terms: termsOfPlan(provider, plan, yearly) })),
    paidYearly: choice?.yearly ?? false,
    typedBalances: typedBalancesOf(keys)
      .reverse()
      .map(({ id, at, credits }) => ({ id, at: toIso(at), credits })),
    snoozedUntil: ifAhead(lowest(said, ({ snoozedUntil = 0 }) => snoozedUntil)),
    keepNextKey: firstSaid(account, "keepNextKey") ?? false,
    resumedUntil: ifAhead(stopping.length > 0 ? lowest(stopping, ({ resumedUntil = 0 }) => resumedUntil) : null),
  };
}
