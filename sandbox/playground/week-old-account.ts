import { exportBackup } from "../../src/core/backup/export";
import { withBody, withHead } from "../../src/core/call/finish-call";
import { startCall } from "../../src/core/call/start-call";
import { Ledger } from "../../src/core/ledger/ledger";
import { Store } from "../../src/core/ledger/store";
import { HOUR_MS } from "../../src/core/time";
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
  const store = new Store(new MemoryStorage());
  const ledger = new Ledger(store, { now: () => at, newId: () => crypto.randomUUID() });

  const text = await store.run(async () => {
    await ledger.load();
    for (let hoursAgo = HOURS; hoursAgo > 0; hoursAgo--) {
      at = now - hoursAgo * HOUR_MS;
      const request = { id: crypto.randomUUID(), at, url, method, headers: Object.entries(headers), site: "cron.test" };
      const sent = startCall(request, ledger.profile.salt);
      const reply = { credits_used: CREDITS_PER_HOUR, credits_remaining: balance + (hoursAgo - 1) * CREDITS_PER_HOUR };
      if (sent) await ledger.record(withBody(withHead(sent, { status: 200, headers: [], at }), reply));
      await ledger.settle();
    }
    return exportBackup(ledger);
  });
  await extension.send({ type: "restore", text });
  return account;
}
