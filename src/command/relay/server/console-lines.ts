import { windowOf } from "../../../core/engine/derive/loads";
import type { Provider } from "../../../core/providers/provider";
import type { Call } from "../../../core/records/call";
import { toIso } from "../../../core/utilities/time";
import { capTarget } from "../../../core/words/caps";
import { describeRefusal } from "../../../core/words/incident";
import { formatWait } from "../../../core/words/units";
import type { Settings } from "../control/control";

export function welcome(
  providers: readonly Provider[],
  origin: string,
  code: string,
  dataFolder: string,
  { plans, caps, prices = {}, pace }: Settings,
): string {
  const clients = providers.flatMap(({ name, clients }) =>
    clients.map((client) => ({ label: `${name}: ${client.name} (${client.setting})`, url: origin + client.path })),
  );
  const width = Math.max(...clients.map(({ label }) => label.length));
  return [
    "Quota Watch relay is running. To connect the extension, open this link in your browser:",
    "",
    `${origin}/#${code}`,
    "",
    "Start a script with quota-watch run, or give it its base URL:",
    ...clients.map(({ label, url }) => `  ${label.padEnd(width)}  ${url}`),
    "",
    ...providers.flatMap(({ id, kind }) => (kind === "defined" ? `Saved: --provider ${id}` : [])),
    ...Object.entries(plans).map(([provider, plan]) => `Saved: --plan ${provider}=${plan}`),
    ...caps.map((cap) => `Saved: --cap ${capTarget(cap)}=${cap.credits}/${cap.per}`),
    ...Object.entries(prices).map(([provider, usd]) => `Saved: --price ${provider}=${usd}`),
    ...(pace ? ["Saved: --pace"] : []),
    `Calls are kept in ${dataFolder}. Throttles show below. Stop with Ctrl+C.`,
  ].join("\n");
}

export function throttleLine(provider: Provider, call: Call, refusal: NonNullable<Call["refusal"]>): string {
  const at = call.endedAt ?? call.startedAt;
  const headline = describeRefusal(refusal, windowOf(provider, refusal));
  const wait = call.retryAt === undefined ? "" : ` Retry in ${formatWait(call.retryAt - at)}.`;
  const caller = call.keyHint ? `${call.site}, key …${call.keyHint}` : call.site;
  return `${toIso(at)} ${provider.name} ${call.status} ${call.endpoint} (${caller}): ${headline}.${wait}`;
}
