import fc from "fast-check";

const [SECOND, MINUTE, HOUR, DAY] = [1_000, 60_000, 3_600_000, 86_400_000];

/**
 * Each provider has three customers. The first has two keys on its balance. The second has far less, and the third begins
 * with just as much as the first.
 */
export const KEYS = {
  scout: ["sk_life_sa1", "sk_life_sa2", "sk_life_sb3", "sk_life_sd0"],
  webscrape: ["wsg_live_wa1", "wsg_live_wa2", "wsg_live_wb3", "wsg_live_wd0"],
  serpex: ["sk_life_xa1", "sk_life_xa2", "sk_life_xb3", "sk_life_xd0"],
  acme: ["life_key_ca1", "life_key_ca2", "life_key_cb3", "life_key_cd0"],
  firecrawl: ["fc-life_fa1", "fc-life_fa2", "fc-life_fb3", "fc-life_fd0"],
};

/** The key that takes a key's place when it is rotated. */
export const rotated = (key) => key.replace(/\d$/, (digit) => String(Number(digit) + 3));

export const keyEndingIn = (provider, hint) =>
  KEYS[provider].flatMap((key) => [key, rotated(key)]).find((key) => key.endsWith(hint));

const upTo = (max) => fc.integer({ min: 1, max });
const oneOf = (...values) => fc.constantFrom(...values);
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));

/** Most steps follow closely on the last, so that they meet; a few waits make the life long. */
const afterMs = weighted(
  [5, upTo(2 * SECOND)],
  [4, upTo(5 * MINUTE)],
  [4, upTo(6 * HOUR)],
  [3, upTo(4 * DAY)],
  [2, fc.noBias(upTo(70 * DAY))],
);

function stepsFor(main) {
  const key = weighted([8, oneOf(...KEYS[main])], [2, oneOf(...Object.values(KEYS).flat())]);
  const step = (kind, fields = {}) =>
    fc.record({ kind: fc.constant(kind), afterMs, ...fields }, { noNullPrototype: true });
  const by = weighted([6, oneOf("page")], [5, oneOf("script")], [2, oneOf("other computer")], [1, oneOf("worker")]);
  const jobBy = oneOf("page", "page", "script");
  const isLost = weighted([9, oneOf(false)], [1, oneOf(true)]);
  const cap = weighted([4, upTo(20)], [2, upTo(700)], [1, oneOf(undefined)]);
  return weighted(
    [14, step("calls", { key, by, count: upTo(4), size: fc.nat(3), overlap: oneOf(false, false, true), isLost })],
    [
      2,
      step("own server", {
        key,
        count: upTo(4),
        size: fc.nat(3),
        isRead: fc.boolean(),
        lateMs: weighted([3, upTo(30 * SECOND)], [1, upTo(DAY)]),
      }),
    ],
    [3, step("turns", { key, count: upTo(3) })],
    [4, step("unseen spend", { key, credits: weighted([3, upTo(60)], [1, upTo(900)]) })],
    [1, step("drain", { key, leaving: fc.nat(4) })],
    [2, step("top-up", { key, credits: weighted([1, upTo(20)], [3, upTo(5_000)]) })],
    [2, step("job", { key, by: jobBy, polls: fc.nat(4) })],
    [2, step("job", { key, by: jobBy, polls: upTo(3), across: oneOf("midnight", "month's end", "renewal") })],
    [1, step("priced job", { key: oneOf(...KEYS.firecrawl), by: jobBy, urls: upTo(100), polls: oneOf(0, 0, 1, 3) })],
    [
      1,
      step("wait for", { edge: oneOf("midnight", "month's end", "renewal"), lateMs: oneOf(-10 * HOUR, -HOUR, HOUR) }),
    ],
    [1, step("routine", { key, days: oneOf(8, 12), credits: upTo(300), isSeen: fc.boolean(), daysOff: fc.nat(6) })],
    [1, step("rotate", { key })],
    [1, step("wrong plan", { key, plan: oneOf("free", "builder", "scale") })],
    [2, step("poll", { polls: upTo(4) })],
    [6, step("balance", { key, slipBy: oneOf(1, 1, 1, 10, 0.1) })],
    [1, step("remove slips")],
    [2, step("plan", { key, plan: oneOf("free", "builder", "scale") })],
    [1, step("merge", { key, other: fc.nat(3) })],
    [3, step("answer", { key })],
    [1, step("drain evenly", { key, credits: upTo(60), count: upTo(3) })],
    [2, step("budget", { key, credits: upTo(12), ofPages: fc.nat(14), isNextDay: fc.boolean() })],
    [1, step("undo merge", { key })],
    [3, step("guard", { key, per: oneOf("day", "month"), credits: cap, isPacing: fc.boolean() })],
    [1, step("kill relay")],
    [1, step("few calls kept", { maxCalls: upTo(12) })],
    [1, step("look away", { key, site: oneOf(undefined, "Nightly") })],
    [2, step("restart")],
    [3, step("deliver", { twice: fc.boolean(), newestFirst: fc.boolean() })],
    [1, step("clock", { key, byMs: oneOf(-HOUR, -20 * SECOND, 20 * SECOND, HOUR, 3 * DAY, 730 * DAY) })],
    [2, step("backup")],
    [2, step("restore", { which: fc.nat(3) })],
    [2, step("restore other computer")],
    [1, step("delete", { key, everything: oneOf(false, false, true) })],
  );
}

const ORDERS = ["erase", "pair", "restore"].flatMap((first, _, all) => {
  const others = all.filter((act) => act !== first);
  return [others, others.toReversed()].map((rest) => [first, ...rest]);
});

/** Every life comes to a backup, then to erasing, pairing and restoring in some order, and goes on a little from there. */
function startingOver(main) {
  const calls = (by) => ({ kind: "calls", afterMs: MINUTE, key: KEYS[main][0], by, count: 1, size: 0 });
  return fc
    .tuple(oneOf(...ORDERS), oneOf(undefined, "Nightly"), oneOf(...KEYS[main]))
    .map(([order, site, key]) => [
      { kind: "look away", afterMs: MINUTE, key, site },
      { kind: "start over", afterMs: MINUTE, order },
      calls("script"),
      { kind: "deliver", afterMs: SECOND },
      calls("page"),
    ]);
}

/** The list alone says what happens, so a shrunk one can be pasted into a test. */
export const lives = fc.oneof(
  ...Object.keys(KEYS).map((main) =>
    fc.tuple(fc.array(stepsFor(main), { maxLength: 70, size: "max" }), startingOver(main)).map((parts) => parts.flat()),
  ),
);
