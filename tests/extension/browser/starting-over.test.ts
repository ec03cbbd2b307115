import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test } from "vitest";
import { ACME_DEFINITION } from "../../../sandbox/simulators/acme";
import { cleanUp, startRelay, temporaryFolder } from "../../command/support/relay-process";
import { APIS, call, inEachBrowser } from "./support";
import { expectAccount, openLocalPage } from "./support/capture";

const ADDRESS = "https://app.test/api/acme";

inEachBrowser("after a backup and an erasing", (world) => {
  afterEach(cleanUp);

  test.each([
    ["pair", "restore", { calls: 3, spent: { reported: 6, elsewhere: 0 } }],
    ["restore", "pair", { calls: 2, spent: { reported: 4, elsewhere: 2 } }],
  ])("%s and then %s watches a described API again, and counts each credit once", async (first, second, figures) => {
    const { extension, sandbox } = world;
    const file = join(temporaryFolder(), "acme.json");
    writeFileSync(file, JSON.stringify(ACME_DEFINITION));
    const args = ["--provider", file, "--upstream", `acme=${sandbox.originOf("acme")}`];
    const relay = await startRelay(sandbox.origins, { args });
    const account = sandbox.acme.createAccount({ balance: 500 });
    async function scriptCalls() {
      const request = account.request();
      await (await fetch(request.url.replace(APIS.acme.origin, `${relay.origin}/acme`), request)).text();
    }
    const pair = () => extension.send({ type: "pair", link: relay.link });

    await extension.send({ type: "add-provider", definition: ACME_DEFINITION });
    await extension.send({ type: "add-address", provider: "acme", base: ADDRESS });
    await pair();
    await scriptCalls();
    await expectAccount(world, account, { calls: 1 });
    await extension.send({ type: "update-settings", paused: true });
    await scriptCalls();
    await extension.send({ type: "update-settings", paused: false });
    const { text } = await extension.send({ type: "export", format: "backup" });

    await extension.send({ type: "erase" });
    for (const act of [first, second])
      await (act === "pair" ? pair() : extension.send({ type: "restore", text, settings: true }));
    await call(await openLocalPage(world), account.request());
    await expectAccount(world, account, {
      ...figures,
      remaining: { credits: account.balance },
    });
    expect((await extension.report()).providers.at(-1)).toMatchObject({ isOff: false, addresses: [ADDRESS] });
  });
});
