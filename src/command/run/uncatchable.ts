import type { Provider } from "../../providers/provider";
import { programOf } from "./job-name";

/** These take neither their proxy nor their certificates from the environment. */
const OWN_SETTINGS = /^(java|javaw|mvnw?|gradlew?|kotlin|scala|sbt|groovy|clojure|lein|jbang|elixir|mix|iex|erl)$/;
/** These start the job where the run's environment does not reach. */
const ELSEWHERE = /^(sudo|doas|su|ssh|docker|docker-compose|podman|kubectl)$/;

/** What to say before a command whose calls are known to go past the run. */
export function warningsFor(command: readonly string[], providers: readonly Provider[], relayOrigin: string): string[] {
  const program = programOf(command);
  const unseen = `Calls made by way of ${program} cannot be seen, so they are neither counted nor capped.`;
  if (ELSEWHERE.test(program)) return [unseen, `Have ${program} start quota-watch run, with the job as its command.`];
  if (!OWN_SETTINGS.test(program)) return [];
  return [
    unseen,
    "Give its client the base URL below instead. --cap then applies to its calls, but --max-credits does not.",
    ...providers.map(({ id, name, origin }) => `  ${name}: ${relayOrigin}/${id} in place of ${origin}`),
  ];
}
