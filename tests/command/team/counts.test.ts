import { afterEach, expect, test } from "vitest";
import { Tally } from "../../../src/command/relay/guard/tally";
import { Connection, PATIENCE_MS, TEAM_KEY } from "../../../src/command/relay/team/connection";
import { Ledger } from "../../../src/command/relay/team/ledger";
import { meet } from "../../../src/command/relay/team/meeting";
import { SharedCounts } from "../../../src/command/relay/team/shared-counts";
import { startRedis } from "../support/redis";
import { cleanUp } from "../support/relay-process";

afterEach(cleanUp);

const TOTAL = "today scout";
const NO_FILE = { read: () => [], write() {} };
const GREETING = { epoch: "", writes: 0, mark: "", notesMark: "", settings: {}, notes: {}, newEpoch: "first" };

/** One relay's counts, with 10 credits told. `seenByOthers` is what the server would tell another machine at this instant. */
async function relayWithTen() {
  const redis = await startRedis();
  const connection = new Connection(redis.url, PATIENCE_MS);
  await connection.open();
  const ask = (question) => connection.ask(question);
  const { epoch, mark, notesMark } = await ask((client) => meet(client, GREETING));
  const link = { relay: "one", state: { epoch }, mark, ask };
  const counts = new SharedCounts(link, new Tally(NO_FILE, Date.now), new Ledger(NO_FILE, "one"), { mark: notesMark });
  function tell(change) {
    counts.onCount(TOTAL, change);
    return counts.swap([TOTAL]);
  }
  await tell(10);
  const seenByOthers = async () => JSON.parse(await ask((client) => client.hGet(TEAM_KEY, `count ${TOTAL}`))).parts;
  return { ask, tell, seenByOthers };
}

test("a hold is told before its call goes, also one that takes the place of a hold just let go", async () => {
  const { tell, seenByOthers } = await relayWithTen();
  const [, , seen] = await Promise.all([tell(-10), tell(10), seenByOthers()]);
  expect(seen).toMatchObject({ first: { value: 10 } });
});

test("what is told again, to a server that had forgotten the script, does not undo what was told since", async () => {
  const { ask, tell, seenByOthers } = await relayWithTen();
  const { default: script } = await import("../../../src/command/relay/team/exchange.lua?raw");
  await ask((client) => client.scriptFlush());
  // Another machine gives it the script between the two.
  await Promise.all([tell(1), ask((client) => client.scriptLoad(script)), tell(1)]);
  expect(await seenByOthers()).toMatchObject({ first: { value: 12 } });
});
