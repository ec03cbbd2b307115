import { afterEach, expect, test, vi } from "vitest";
import { DAY_MS, localDayStart, toIso } from "../../src/core/utilities/time";
import { PageStops } from "../../src/extension/background/page-stops";
import { budgetsToTell } from "../../src/extension/background/shared-budgets";
import { finished, Host, keyId, paid, providerById, SERPEX, sent } from "../core/support/host";

const OTHER = { ...SERPEX, key: "sk_serpex_2222" };

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

test("a relay is told of pages' spend and of another relay's, and not of its own or its team's", async () => {
  const host = await Host.open();
  const callOf = (journal, credits) => ({ ...finished(SERPEX, paid(SERPEX, credits), host.now), journal });
  await host.spend(SERPEX, 1);
  await host.edit(SERPEX, { dailyBudget: 50, stopAtBudget: true });
  await host.takeJournal({ journal: "ours", cursor: 2, calls: [callOf("ours", 2), callOf("teammate", 30)] });
  await host.takeJournal({ journal: "earlier", cursor: 1, calls: [callOf("earlier", 4)] });
  expect(await budgetsToTell(host.engine, "ours", host.now)).toMatchObject([{ credits: 50, spentBesides: 1 + 4 }]);
});

test("a page's calls take from its budget as they are seen, before any is recorded", async () => {
  const host = await Host.open();
  await host.spend(SERPEX, 1);
  await host.edit(SERPEX, { dailyBudget: 4, stopAtBudget: true });
  const { accounts, settings } = await host.figures();
  vi.useFakeTimers({ now: host.now });
  let rules = [];
  const update = async ({ addRules }) => {
    rules = addRules;
  };
  const [getSessionRules, getDynamicRules] = [async () => [], async () => []];
  vi.stubGlobal("chrome", {
    declarativeNetRequest: { getSessionRules, getDynamicRules, updateSessionRules: update, updateDynamicRules: update },
  });
  const stops = new PageStops(() => {});
  stops.takeReport([providerById("serpex")], accounts, settings);
  const isBlockedAfter = async (change) => {
    change();
    await stops.enforce();
    return rules.some(({ action }) => action.type === "block");
  };
  const blocked = [
    await isBlockedAfter(() => stops.recorded(undefined, sent(SERPEX))),
    await isBlockedAfter(() => stops.seen("1", () => sent(SERPEX))),
    await isBlockedAfter(() => stops.seen("2", () => sent(SERPEX))),
  ];
  expect(blocked).toEqual([false, false, true]);
});

test("a relay's cap is told of once a day for its provider, and is the status only of accounts that scripts use", async () => {
  const host = await Host.open();
  await host.spend(OTHER, 1);
  await host.relay({ ...SERPEX, site: "nightly" }, paid(SERPEX, 2));
  function refuseAt(credits) {
    const counts = { credits, spent: credits, held: 0, room: 0, unpriced: 0 };
    const liftsAt = toIso(localDayStart(host.now, 1));
    const cap = {
      id: liftsAt,
      provider: "serpex",
      per: "day",
      ...counts,
      liftsAt,
      keyIds: null,
      isRefusing: true,
      words: "full",
    };
    const guard = { revision: "", caps: [cap], refusals: [], plans: [] };
    return host.apply({ type: "update-host", changes: { relay: { origin: "", code: "", guard } } });
  }
  await refuseAt(2);
  expect((await host.reports()).map(({ id, status }) => [id, status.kind])).toEqual([
    [keyId(SERPEX), "stopped"],
    [keyId(OTHER), "ok"],
  ]);
  expect(await (await host.restart()).alertKinds()).toEqual(["budget"]);
  expect([host.alerts[0].title, host.alerts[0].accountId]).toEqual(["Serpex", undefined]);
  await refuseAt(1);
  expect(await host.alertKinds()).toHaveLength(2);
  host.now += DAY_MS;
  await refuseAt(1);
  expect(await host.alertKinds()).toHaveLength(3);
});
