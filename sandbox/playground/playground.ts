import { readFileSync } from "node:fs";
import type { Session } from "../browser/launch";
import { callAtOnce } from "../browser/page-calls";
import { sampleAccounts, sampleBackup } from "../sample-history";
import type { Sandbox } from "../sandbox";
import type { Responder } from "../servers/exchange";
import { PROVIDERS, type ProviderId } from "../simulators/apis";
import { alertSection } from "./alert-actions";
import { relaySection, startRelay } from "./relay";
import { PLAYGROUND_TERMS, type Section, type Stage } from "./stage";
import { trafficSection } from "./traffic-actions";

const HOST = "playground.test";

const extensionSection: Section = {
  title: "Quota Watch",
  hint: "The popup is also behind the toolbar button, in the extensions menu until you pin it.",
  actions: [
    { label: "Open the popup in a tab", run: ({ extension }) => extension.openPopup().then(() => "Opened the popup.") },
    {
      label: "Open the dashboard",
      run: ({ extension }) => extension.openDashboard().then(() => "Opened the dashboard."),
    },
  ],
};

const SECTIONS = [extensionSection, ...PROVIDERS.map(trafficSection), alertSection, relaySection];

const asset = (name: string) => readFileSync(new URL(name, import.meta.url), "utf8");

/** Live calls carry on from the balances at which the sample history ends. */
function continueSample(sandbox: Sandbox, provider: ProviderId, now: number) {
  const sample = sampleAccounts(now).find((account) => account.provider === provider);
  return sandbox[provider].createAccount({ ...PLAYGROUND_TERMS[provider], ...sample });
}

function serve(stage: Stage): string {
  const run: Responder = async ({ body }) => {
    const { section, action } = JSON.parse(body);
    try {
      return { json: await SECTIONS[section]?.actions[action]?.run(stage) };
    } catch (error) {
      return { json: String(error) };
    }
  };
  return stage.sandbox.site(HOST, {
    "/": asset("page.html"),
    "/page.css": asset("page.css"),
    "/page.js": asset("page.js"),
    "/sections": () => ({
      json: SECTIONS.map((section) => ({
        ...section,
        books: section.provider && stage.accounts[section.provider].books,
      })),
    }),
    "/run": run,
  });
}

/** Restores the sample history and opens the playground's page. */
export async function openPlayground(sandbox: Sandbox, { extension, browser, openSite }: Session) {
  const now = Date.now();
  await extension.send({ type: "restore", text: await sampleBackup(now) });
  let relay: ReturnType<typeof startRelay> | undefined;

  const stage: Stage = {
    sandbox,
    extension,
    accounts: {
      scout: continueSample(sandbox, "scout", now),
      webscrape: continueSample(sandbox, "webscrape", now),
      serpex: continueSample(sandbox, "serpex", now),
    },
    async fromPage(...requests) {
      const open = (await browser.pages()).find((page) => page.url().startsWith(origin));
      return callAtOnce(open ?? (await openSite(origin)), requests);
    },
    async relayOrigin() {
      relay ??= startRelay(sandbox);
      const { link } = await relay;
      await extension.send({ type: "pair", link });
      return new URL(link).origin;
    },
  };
  const origin = serve(stage);
  const page = await openSite(origin);
  // A relay that failed to start has been stopped already.
  return {
    stage,
    page,
    close: () =>
      relay?.then(
        ({ stop }) => stop(),
        () => {},
      ),
  };
}
