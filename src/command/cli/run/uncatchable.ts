import type { Provider } from "../../../core/providers/provider";
import { programOf } from "./job-name";
import type { Watch } from "./watch";

/** These take neither their proxy nor their certificates from the environment. */
const OWN_SETTINGS = /^(java|javaw|mvnw?|gradlew?|kotlin|scala|sbt|groovy|clojure|lein|jbang|elixir|mix|iex|erl)$/;
/** These start the job where the run's environment does not reach. */
const ELSEWHERE = /^(sudo|doas|su|ssh|docker|docker-compose|podman|kubectl)$/;

const baseUrlOf = ({ id, origin }: Provider, relayOrigin: string) => `${relayOrigin}/${id} in place of ${origin}`;

/** What to say before a command whose calls are known to go past the run. */
export function warningsFor(command: readonly string[], { providers, relayOrigin, standInVariables }: Watch): string[] {
  const program = programOf(command);
  const hasStandIns = standInVariables.length > 0;
  const unseen = `Calls made by way of ${program} cannot be seen, so they are neither counted nor capped.`;
  if (ELSEWHERE.test(program)) {
    const advice = `Have ${program} start quota-watch run, with the job as its command.`;
    return [unseen, ...(hasStandIns ? ["The keys in its environment are stand-ins, which fail there."] : []), advice];
  }
  // With stand-ins such a client can spend nothing unseen, and is told what to do only if it needs to be.
  if (!OWN_SETTINGS.test(program) || hasStandIns) return [];
  return [
    unseen,
    "Give its client the base URL below instead. --cap then applies to its calls, and so does --max-credits if its key is in PROVIDER_API_KEY.",
    ...providers.map((provider) => `  ${provider.name}: ${baseUrlOf(provider, relayOrigin)}`),
  ];
}

/** What to say after a job whose stand-ins may have gone past the run. */
export function standInAdvice({ standInVariables, relayOrigin }: Watch): string[] {
  if (standInVariables.length === 0) return [];
  const names = standInVariables.map(({ name }) => name).join(", ");
  const baseUrls = [...new Set(standInVariables.map(({ provider }) => baseUrlOf(provider, relayOrigin)))].join(", or ");
  return [
    `Under a cap, the job's keys (${names}) work only through Quota Watch. If a client got a 401, give it ${baseUrls}. With --real-keys its calls would pass, but uncapped.`,
  ];
}
