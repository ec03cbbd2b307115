/**
 * Usage:
 *
 *   inEachBrowser("balances", (world) => {
 *     test("a scrape shows what is left", async () => {
 *       const { sandbox, extension, openSite } = world;
 *       const account = sandbox.webscrape.createAccount({ balance: 500, perMinute: 60 });
 *       await call(await openSite(), account.request("/scrape", { stealth: true })); // request() alone costs 1
 *       await expect.poll(() => extension.accountOf(account)).toMatchObject({ remaining: { credits: 497 } });
 *     });
 *   });
 *
 * A file's tests share one browser; before each, pages are closed, data is erased and the sandbox is reset.
 * `BROWSER=chrome` or `BROWSER=firefox` runs only that one. The parts are described in sandbox/:
 * `world.sandbox` in sandbox.ts and simulators/{simulated-api,account}.ts, scripted replies in servers/exchange.ts,
 * `world.extension` in browser/extension.ts, and `world.session` in browser/launch.ts.
 */
export { screenshot } from "../../../../sandbox/browser/launch";
export { builtPath } from "../../../../sandbox/browser/manifest";
export { call, callAtOnce, callInTurn, startCall, watchConsole } from "../../../../sandbox/browser/page-calls";
export { waitFor } from "../../../../sandbox/browser/wait-for";
export { gate } from "../../../../sandbox/servers/exchange";
export { APIS, apiRequest, PROVIDERS } from "../../../../sandbox/simulators/apis";
export { describeEachBrowser, inEachBrowser } from "./each-browser";
