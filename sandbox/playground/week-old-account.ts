import { Engine } from "../../src/core/engine/engine";
import { writeBackup } from "../../src/core/formats/backup";
import { withBody, withHead } from "../../src/core/metering/finish-call";
import { startCall } from "../../src/core/metering/start-call";
import { webscrape } from "../../src/core/providers/webscrape";
import { HOUR_MS } from "../../src/core/utilities/time";
import { MemoryStorage } from "../memory-storage";
import type { SimulatedAccount } from "../simulators/account";
import type { Stage } from "./stage";

const HOURS = 7 * 24;
const CREDITS_PER_HOUR = 5;
export const CREDITS_PER_DAY = 24 * CREDITS_PER_HOUR;

/** A new webscrape.ai account, restored with a week of steady use that ends at `balance`: enough for a forecast. */
export async function weekOldAccount({ sandbox, extension }: Stage, balance: number): Promise<SimulatedAccount> {
  const account = sandbox.webscrape.createAccount({ balance, latencyMs: 300 });
  const { url, method, headers } = account.request("/smartscraper", {});
  const now = Date.now();
  let at = now - HOURS * HOUR_MS;
  const newId = () => crypto.randomUUID();
  const engine = new Engine({
    storage: new MemoryStorage(),
    shipped: { builtIn: [webscrape], presets: [] },
    version: "",
    now: () => at,
    newId,
  });
  for (let hoursAgo = HOURS; hoursAgo > 0; hoursAgo--) {
    at = now - hoursAgo * HOUR_MS;
    const sent = startCall(
      webscrape,
      { id: newId(), at, url, method, headers: Object.entries(headers), site: "cron.test" },
      "",
    );
    if (!sent) throw new Error(`${url} is no API call`);
    const reply = { credits_used: CREDITS_PER_HOUR, credits_remaining: balance + (hoursAgo - 1) * CREDITS_PER_HOUR };
    await engine.apply({
      type: "call",
      call: withBody(webscrape, withHead(webscrape, sent, { method, url, status: 200, headers: [], at }), reply),
    });
  }
  await extension.send({ type: "restore", text: await writeBackup(await engine.facts(), now) });
  return account;
}
