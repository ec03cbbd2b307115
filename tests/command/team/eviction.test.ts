import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { atOnce } from "../support/calls";
import { startRedis } from "../support/redis";
import { useTeam } from "../support/team-machines";

const { world, machines } = useTeam();

test("whichever key the server evicts, the cap holds and stays saved, and no key that it rests on expires", async () => {
  const redis = await startRedis();
  const [gone, lasting] = await machines(redis.url, 2, { args: ["--cap", "scout=50/day"] });
  const account = world.sandbox.scout.createAccount();
  await atOnce(gone, account, 30);
  await gone.stop("SIGINT");
  await atOnce(lasting, account, 1);
  expect(await redis.ask("TTL", "{quota-watch}:team")).toBe(-1);

  for (const key of await redis.ask("KEYS", "*")) {
    await redis.ask("DEL", key);
    expect(await atOnce(lasting, account, 2), key).toEqual({ 200: 2 });
  }
  await atOnce(lasting, account, 50);
  expect(account.books.spent).toBe(50);
  expect(await lasting.status()).toMatchObject({ caps: [{ credits: 50, spent: 50 }], problems: [] });
  expect(JSON.parse(readFileSync(join(lasting.data, "settings.json"), "utf8")).caps).toMatchObject([{ credits: 50 }]);
});
