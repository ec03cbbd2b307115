import { describe, expect, test } from "vitest";
import { Host, SCOUT } from "./support/host";

const OTHER = { ...SCOUT, key: "sk_scout_zzzz" };
const STOP_AT_20 = { dailyBudget: 20, stopAtBudget: true };

async function merged(ofFirst, ofOther, [source, target]) {
  const host = await Host.open();
  await host.spend(SCOUT, 25);
  await host.spend(OTHER, 1);
  await host.edit(SCOUT, ofFirst);
  await host.edit(OTHER, ofOther);
  await host.merge(source, target);
  return host;
}

describe.each([
  ["into another", [SCOUT, OTHER]],
  ["with another merged into it", [OTHER, SCOUT]],
])("an account with a stop, %s,", (_, order) => {
  test.each([
    {},
    { stopAtBudget: false },
    { dailyBudget: 500, stopAtBudget: false },
    { dailyBudget: 500, stopAtBudget: true },
    { dailyBudget: 500, stopAtBudget: true, resumeToday: true },
  ])("stays stopped beside %j", async (ofOther) => {
    const host = await merged(STOP_AT_20, ofOther, order);
    expect(await host.report(SCOUT)).toMatchObject({ ...STOP_AT_20, stoppedUntil: expect.any(String) });
  });

  test("can be resumed, given a higher budget, and switched off", async () => {
    const host = await merged(STOP_AT_20, { dailyBudget: 22, stopAtBudget: true }, order);
    await host.edit(SCOUT, { resumeToday: true });
    expect((await host.report(SCOUT)).stoppedUntil).toBeNull();
    await host.edit(SCOUT, { dailyBudget: 100 });
    expect(await host.report(SCOUT)).toMatchObject({ dailyBudget: 100, resumedUntil: null, stoppedUntil: null });
    await host.edit(SCOUT, { stopAtBudget: false });
    expect((await host.report(SCOUT)).stopAtBudget).toBe(false);
  });

  test("has its own budget again when the merge is undone", async () => {
    const host = await merged(STOP_AT_20, { dailyBudget: 500 }, order);
    const { id } = (await host.report(SCOUT)).keys.find(({ mergedInto }) => mergedInto);
    await host.send({ type: "undo-merge", keyId: id });
    expect(await host.report(SCOUT)).toMatchObject(STOP_AT_20);
    expect(await host.report(OTHER)).toMatchObject({ dailyBudget: 500, stopAtBudget: false });
  });
});
