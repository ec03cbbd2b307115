import { setImmediate as turn } from "node:timers/promises";
import { sum } from "../../../src/core/utilities/lists";
import { bodied, headed, sentAs } from "./host";

/** The way to the provider and back each take this long. */
const TRIP_MS = 5;

/** Plays calls against a customer's simulated provider on the host's clock, each taking the provider `workMs`. */
export function trafficOf({ host, account, answer }) {
  const due = [];
  let cursor = 0;
  const after = (ms) => new Promise((wake) => due.push({ at: host.now + ms, wake }));
  let nextWorkMs = 0;
  account.work = async () => {
    account.counts.inFlight++;
    await after(nextWorkMs);
    account.counts.inFlight--;
  };

  /** A script's call is known only once it has ended. */
  async function send({ request, site, workMs }) {
    const call = sentAs(request, host.now, site);
    if (site !== "nightly") await host.record(call);
    await after(TRIP_MS);
    nextWorkMs = workMs;
    const reply = await answer(request);
    await after(TRIP_MS);
    const ended = bodied(headed(call, reply, host.now), reply);
    if (site === "nightly") await host.takeJournal({ journal: "journal", cursor: ++cursor, calls: [ended] });
    else await host.record(ended);
  }

  /** Moves the clock from event to event until all the lanes have ended. */
  async function run(lanes) {
    let isDone = false;
    const all = Promise.all(lanes).finally(() => (isDone = true));
    while (!isDone) {
      await turn();
      const next = due.sort((a, b) => a.at - b.at).shift();
      host.now = next?.at ?? host.now;
      next?.wake();
    }
    await all;
  }

  return {
    /** Each begins `gapMs` after the one before it began. */
    atGaps(calls, gapOf = (call) => call.gapMs) {
      const startOf = (index) => sum(calls.slice(1, index + 1), gapOf);
      return run(calls.map((call, index) => after(startOf(index)).then(() => send(call))));
    },
    inLanes(calls, count) {
      const waiting = [...calls];
      const lane = async () => {
        while (waiting.length > 0) await send(waiting.shift());
      };
      return run(Array.from({ length: count }, lane));
    },
  };
}
