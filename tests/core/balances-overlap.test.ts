import fc from "fast-check";
import { expect, test } from "vitest";
import { bodied, Host, headed, paid, START, sent, WEBSCRAPE } from "./support/host";

/** Each is `[startedAt, endedAt, balance]`, for a call of 1 credit. */
async function afterReplies(replies, reportsBetween) {
  const host = await Host.open();
  for (const [from, to, left] of replies.toSorted((a, b) => a[1] - b[1])) {
    host.now = START + to;
    await host.record(bodied(headed(sent(WEBSCRAPE, START + from), {}, host.now), paid(WEBSCRAPE, 1, left)));
    if (reportsBetween) await host.reports();
  }
  host.now += 1_000;
  return host.report(WEBSCRAPE);
}

test.each([true, false])(
  "replies of 3021, 3022, 3020, 3018 and 3019 after a top-up leave 3,018 (reports between: %s)",
  async (between) => {
    const before = [
      [0, 59, 25],
      [0, 71, 26],
      [0, 99, 24],
      [60, 139, 23],
    ];
    const after = [
      [72, 165, 3_021],
      [100, 186, 3_022],
      [140, 226, 3_020],
      [187, 255, 3_018],
      [166, 285, 3_019],
    ];
    const { remaining, spent } = await afterReplies([...before, ...after], between);
    expect([remaining.credits, spent.elsewhere]).toEqual([3_018, 0]);
  },
);

test("three loops that overlap through a top-up end on the true balance", async () => {
  const call = fc.record({ thereMs: fc.integer({ min: 1, max: 400 }), backMs: fc.integer({ min: 1, max: 400 }) });
  const loops = fc.array(fc.array(call, { minLength: 4, maxLength: 8 }), { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(
    loops,
    fc.integer({ min: 1, max: 6 }),
    fc.nat(60_000),
    async (all, topUpAt, offsetMs) => {
      const calls = all.flatMap((loop) => {
        let at = offsetMs;
        return loop.map(({ thereMs, backMs }) => {
          const from = at;
          at += thereMs + backMs + 1;
          return { from, billedAt: from + thereMs, to: at - 1 };
        });
      });
      calls.sort((a, b) => a.billedAt - b.billedAt);
      const replies = calls.map(({ from, to }, index) => [from, to, 29 - index + (index >= topUpAt ? 3_000 : 0)]);
      const { remaining, spent } = await afterReplies(replies, false);
      expect([remaining.credits, spent.elsewhere]).toEqual([3_030 - calls.length, 0]);
    },
  );
  await fc.assert(property, { seed: 28, numRuns: Number(process.env.RUNS ?? 200) });
});
