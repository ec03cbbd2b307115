import { afterEach, expect, test } from "vitest";
import { RelayFigures } from "../../src/command/relay/figures/relay-figures";
import { Alerter } from "../../src/command/relay/server/alerter";
import { SHIPPED } from "../../src/core/providers/shipped";
import { finished, paid, SERPEX } from "../core/support/host";
import { cleanUp, cleanUps, temporaryFolder } from "./support/relay-process";

afterEach(cleanUp);

test("a call that comes while alerts are weighed is weighed next, even if something else has taken it into the figures", async () => {
  const figures = await RelayFigures.open(temporaryFolder(), SHIPPED);
  const accountsSeen = [];
  const alerter = new Alerter(figures, {}, (accounts) => {
    accountsSeen.push(accounts.length);
    if (accountsSeen.length > 1) return;
    figures.record({ ...finished(SERPEX, paid(SERPEX, 1), Date.now() - 1_000), journal: "another machine" });
    void figures.keepUp();
    alerter.soon();
  });
  cleanUps.push(
    () => figures.close(),
    () => alerter.stop(),
  );
  alerter.soon();
  await expect.poll(() => accountsSeen, { timeout: 10_000 }).toEqual([0, 1]);
});
