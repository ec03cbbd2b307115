import { expect, test } from "vitest";
import { call, inEachBrowser } from "./support";
import { allFacts, downloadBy, goTo, openSettings, press, restoreSample, sees, textOf } from "./ui-support";

/** A day apart, and one of them three quarters of an hour off the hour. */
const TIME_ZONES = ["Pacific/Chatham", "America/Los_Angeles"];

const cellsOf = (line) => line.match(/("([^"]|"")*"|[^,]*)(,|$)/g).map((cell) => cell.replace(/,$/, ""));

function csvCredits(csv, account) {
  const [header, ...rows] = csv.trim().split("\r\n").map(cellsOf);
  const creditColumns = [...header.keys()].filter((column) => /reported|estimated|elsewhere/.test(header[column]));
  const isInPeriod = (row) => Date.parse(row[0]) >= Date.parse(account.periodStart);
  return rows
    .filter((row) => row[header.indexOf("account")] === account.label && isInPeriod(row))
    .flatMap((row) => creditColumns.map((column) => Number(row[column])))
    .reduce((sum, credits) => sum + credits, 0);
}

for (const TZ of TIME_ZONES) {
  inEachBrowser(
    `totals in ${TZ}`,
    (world) => {
      test("the popup, the dashboard and the CSV agree", async () => {
        const { extension, sandbox } = world;
        await restoreSample(extension);
        const live = sandbox.webscrape.createAccount();
        await call(await world.openSite(), live.request());
        await extension.accountOf(live);
        const popup = await extension.openPopup();
        const dashboard = await extension.openDashboard("#/settings");
        expect(await dashboard.evaluate(() => Intl.DateTimeFormat().resolvedOptions().timeZone)).toBe(TZ);

        const { accounts } = await extension.report();
        expect(accounts.length).toBeGreaterThan(3);
        for (const { id, provider } of accounts) {
          // The last 30 days move on each quarter hour, so all three are read afresh until they are of one moment.
          async function distinctFigures() {
            const account = (await extension.report()).accounts.find((each) => each.id === id);
            await popup.bringToFront();
            await press(popup, "", `[data-account="${id}"]`);
            await sees(popup, /More figures/);
            const facts = await allFacts(popup);
            await press(popup, "Back");
            const number = (text, pattern) => Number(text.match(pattern)?.[1].replaceAll(",", ""));
            await dashboard.bringToFront();
            const tile = async (range) => {
              await goTo(dashboard, "#/status");
              await sees(dashboard, /Checks/);
              await goTo(dashboard, `#/overview?${new URLSearchParams({ account: id, range })}`);
              await sees(dashboard, /Click a row|No calls or spend|Spent elsewhere/);
              return number((await textOf(dashboard, ".totals strong")) || "0", /(.+)/);
            };
            const period = [number(facts, /([\d,.]+) credit/), await tile(provider === "scout" ? "month" : "30d")];
            const today = [
              number(facts, /Used (?:today|since \d+:\d+\s[AP]M) ([\d,.]+)/),
              await tile("today"),
              account.spentToday,
            ];
            await openSettings(dashboard, "data");
            period.push(csvCredits((await downloadBy(dashboard, "Export totals")).text, account));
            return { period: [...new Set(period)], today: [...new Set(today)] };
          }
          await expect
            .poll(distinctFigures, { timeout: 60_000 })
            .toEqual({ period: [expect.any(Number)], today: [expect.any(Number)] });
        }
      });
    },
    { env: { TZ } },
  );
}
