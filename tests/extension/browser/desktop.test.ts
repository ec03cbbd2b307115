import { expect, onTestFinished, test } from "vitest";
import { launch } from "../../../sandbox/browser/launch";
import { startSandbox } from "../../../sandbox/sandbox";
import { callAtOnce, describeEachBrowser } from "./support";
import { times } from "./support/capture";
import { hasDesktopPrograms, startDesktop } from "./support/desktop";

describeEachBrowser("a real desktop", (name) => {
  test.runIf(process.env.CI || hasDesktopPrograms())(
    "shows a throttle's notification (needs Xvfb, dbus and dunst)",
    async () => {
      const desktop = await startDesktop();
      onTestFinished(desktop.close);
      const sandbox = await startSandbox();
      onTestFinished(sandbox.close);
      const session = await launch(name, sandbox, { headless: false, env: desktop.env });
      onTestFinished(session.close);

      const account = sandbox.serpex.createAccount({ perSecond: 1 });
      await callAtOnce(
        await session.openSite("https://shop.test/"),
        times(6, () => account.request()),
      );
      expect(account.books.refused).toBeGreaterThan(0);
      await expect.poll(desktop.countOnScreen, { timeout: 30_000 }).toBe(1);
      expect(await desktop.takeNotifications()).toEqual([
        expect.stringMatching(new RegExp(`Serpex …${account.key.slice(-4)}: .*(You sent|Too fast)`, "s")),
      ]);
    },
  );
});
