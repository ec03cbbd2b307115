import { join } from "node:path";
import { readFile, type TeamState } from "../data-folder/data-folder";
import { LineFile } from "../data-folder/line-file";
import type { RelayFigures } from "../figures/relay-figures";
import { isLiveCount } from "../guard/entry";
import { serverIdOf } from "./address";
import { FIRST_STREAM_ID } from "./call-stream";
import { Connection, PATIENCE_MS, TEAM_KEY } from "./connection";
import { takeCountOf03 } from "./format";
import { Ledger } from "./ledger";

/** One server may go by several addresses. */
async function hasEpoch(url: string, epoch: string): Promise<boolean> {
  const connection = new Connection(url, PATIENCE_MS);
  const asking = connection.open().then(() => connection.ask((client) => client.hGet(TEAM_KEY, "epoch")));
  return (await asking.finally(() => connection.close())) === epoch;
}

/** What a folder has kept of this team, or else what it begins with. */
export async function openState(url: string, figures: RelayFigures, relay: string) {
  const { folder, tally } = figures;
  const server = serverIdOf(url);
  const last = readFile(folder, "team.json");
  const saved = last && (last.server === server || (await hasEpoch(url, last.epoch))) ? last : undefined;
  const state: TeamState = {
    epoch: "",
    clockAheadMs: 0,
    settings: {},
    setAt: {},
    sharedUpTo: 0,
    readUpTo: FIRST_STREAM_ID,
    pollsUpTo: "",
    ledger: server.slice(0, 12),
    machines: last?.machines,
    ...saved,
    server,
  };
  const file = new LineFile(join(folder, `team-${state.ledger}.jsonl`));
  const ledger = new Ledger(file, relay);

  const wasKeptBy03 = saved && !saved.ledger;
  for (const name of wasKeptBy03 ? tally.countNames().filter((each) => !isLiveCount(each)) : []) {
    takeCountOf03(ledger, name, tally.ownCountOf(name));
  }
  // Either file shows that the team has had this folder's spend, so losing one of them doubles nothing.
  return { state, ledger, file, isFirstTime: !saved && ledger.isEmpty };
}
