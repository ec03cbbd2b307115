import { setTimeout as sleep } from "node:timers/promises";
import { SECOND_MS } from "../../src/core/utilities/time";
import type { ProviderId } from "../simulators/apis";
import { PLAYGROUND_TERMS, PROVIDER_NAMES, type Section, type Stage, tally } from "./stage";

const BURST_CALLS = 20;
const SCRIPT_CREDITS = 100;
const TOP_UP_CREDITS = 1_000;

export const oneCall = async ({ accounts, fromPage }: Stage, provider: ProviderId) =>
  `One call: ${tally(await fromPage(accounts[provider].request()))}.`;

export async function burst({ accounts, fromPage }: Stage, provider: ProviderId): Promise<string> {
  const requests = Array.from({ length: BURST_CALLS }, () => accounts[provider].request());
  return `${BURST_CALLS} calls at once: ${tally(await fromPage(...requests))}.`;
}

async function drain(stage: Stage, provider: ProviderId): Promise<string> {
  const account = stage.accounts[provider];
  const { balance } = account;
  // Scout gives no balance, so only spend that the browser sees can show.
  if (provider === "scout") await stage.fromPage(account.request("/search", { queries: Array(balance).fill("q") }));
  else account.spendElsewhere(balance);
  // Straight after a burst, the call would be refused for its rate and say nothing of the balance.
  await sleep(SECOND_MS);
  const overage = provider === "scout" ? " Its plan, Builder, goes on into overage." : "";
  return `Spent the last ${balance} credits.${overage} ${await oneCall(stage, provider)}`;
}

/** Brings a change that no page made to the extension, and tells how. */
async function showUnseenChange({ accounts, extension }: Stage, provider: ProviderId): Promise<string> {
  const { key, balance } = accounts[provider];
  if (provider === "scout") {
    await extension.send({ type: "set-balance", account: (await extension.accountOf({ key })).id, credits: balance });
    return `Scout gives no balance, so ${balance} was typed in, as you would in the popup.`;
  }
  await extension.send({ type: "track", provider, key });
  return provider === "serpex"
    ? "The key is tracked, but Serpex's balance lags by a minute: look at the popup after that."
    : "The key is tracked, so the popup shows it.";
}

export async function spendElsewhere(stage: Stage, provider: ProviderId): Promise<string> {
  const account = stage.accounts[provider];
  const before = account.books.spentElsewhere;
  await showUnseenChange(stage, provider);
  account.spendElsewhere(SCRIPT_CREDITS);
  return `A script spent ${account.books.spentElsewhere - before} credits. ${await showUnseenChange(stage, provider)}`;
}

async function topUp(stage: Stage, provider: ProviderId): Promise<string> {
  stage.accounts[provider].topUp(TOP_UP_CREDITS);
  return `Added ${TOP_UP_CREDITS} credits. ${await showUnseenChange(stage, provider)}`;
}

const BUTTONS = {
  "One call": oneCall,
  [`Burst of ${BURST_CALLS}`]: burst,
  "Drain the account": drain,
  "Spend from a script elsewhere": spendElsewhere,
  "Top up": topUp,
};

function limitsOf(provider: ProviderId): string {
  const { inFlight, perMinute, perSecond } = PLAYGROUND_TERMS[provider];
  const limits = [
    inFlight && `${inFlight} calls at once`,
    perMinute && `${perMinute} a minute`,
    perSecond && `${perSecond} calls a second`,
  ];
  return `Allows ${limits.filter(Boolean).join(" and ")}.`;
}

export const trafficSection = (provider: ProviderId): Section => ({
  title: PROVIDER_NAMES[provider],
  provider,
  hint: limitsOf(provider),
  actions: Object.entries(BUTTONS).map(([label, run]) => ({ label, run: (stage) => run(stage, provider) })),
});
