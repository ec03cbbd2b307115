import { SimulatedApi } from "../../../sandbox/simulators/simulated-api";
import { answerCheck as check } from "../../../src/command/cli/check";
import { Host, providerById, START, sentAs } from "./host";

/** A host that watches one account of a simulated provider, both on one clock. */
export async function customerOf(provider, terms = {}, at = START) {
  const host = await Host.open(at);
  const { kind, usage } = providerById(provider);
  if (kind === "preset") await host.send({ type: "enable-provider", provider });
  const api = new SimulatedApi(provider, () => host.now);
  const account = api.createAccount(terms);
  const answer = ({ url, method, headers, body = "" }) => api.simulate({ url: new URL(url), method, headers, body });

  return {
    host,
    api,
    account,
    answer,
    /** A page's call, or with no path the cheapest. Gives the reply's JSON. */
    async call(path?, body?, { key = account.key, method = undefined, isRead = true } = {}) {
      const request = { ...account.request(path, body, key), ...(method && { method }) };
      host.now += 10;
      const call = await host.record(sentAs(request, host.now, "shop.test"));
      const reply = await answer(request);
      await host.reply(call, isRead ? reply : { ...reply, json: undefined });
      return reply.json;
    },
    /** A tracked key's reading, long enough after the last call for a balance that lags. */
    async read(key = account.key) {
      host.now += 120_000;
      const { json } = await answer(account.request(usage.path, undefined, key));
      await host.reading({ provider, key }, json, { from: host.now, to: host.now + 10 });
      host.now += 20;
    },
    type: (credits = account.balance) => host.type({ provider, key: account.key }, credits),
    choose(plan, corrected?) {
      host.now += 10;
      return host
        .report({ provider, key: account.key })
        .then(({ id }) => host.send({ type: "set-plan", account: id, plan, corrected }));
    },
    card: (key = account.key) => host.report({ provider, key }),
    async check(need?, keyEnding?) {
      const report = { ...(await host.figures()), caps: [], generatedAt: new Date(host.now).toISOString() };
      return check(report, { provider: providerById(provider), need, keyEnding });
    },
  };
}

export const many = (count) => Array.from({ length: count }, (_, index) => `https://example.com/${index}`);
