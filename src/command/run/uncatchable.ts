import type { Provider } from "../../providers/provider";
import { LOADER_SEPARATORS } from "./environment";
import { programOf, shellTextOf } from "./job-name";

/** These take neither their proxy nor their certificates from the environment. */
const OWN_SETTINGS = /^(java|javaw|mvnw?|gradlew?|kotlin|scala|sbt|groovy|clojure|lein|jbang|elixir|mix|iex|erl)$/;
/** These start the job where the run's environment does not reach. */
const ELSEWHERE = /^(sudo|doas|su|ssh|docker|docker-compose|podman|kubectl)$/;

/** A shell has no glue, so nothing puts back what it takes out of the run's variables. */
function warningsOfShell(text: string): string[] {
  const sets = (name: string) => new RegExp(`^[^#\\n]*\\b${name}=`, "m").test(text);
  const keeps = (name: string) => new RegExp(`\\$(${name}\\b|\\{${name}(\\}|:?\\+))`).test(text);
  const warnings = Object.entries(LOADER_SEPARATORS)
    .filter(([name]) => sets(name) && !keeps(name))
    .map(
      ([name, separator]) =>
        `The job sets ${name}, so some of its calls may be neither counted nor capped. Have it add to the value, as in ${name}="$${name}${separator}…".`,
    );
  if (/\benv (-i|--ignore-environment|-) /.test(text)) {
    warnings.push("Calls made by way of env -i cannot be seen. Put it in front of quota-watch run instead.");
  }
  if (["HTTPS_PROXY", "ALL_PROXY", "all_proxy"].some(sets) && !sets("https_proxy")) {
    warnings.push(
      "The job sets a proxy, which curl would pass over for the run's. Set it in front of quota-watch run instead.",
    );
  }
  return warnings;
}

/** What to say before a command whose calls are known to go past the run. */
export function warningsFor(command: readonly string[], providers: readonly Provider[], relayOrigin: string): string[] {
  const program = programOf(command);
  const unseen = `Calls made by way of ${program} cannot be seen, so they are neither counted nor capped.`;
  if (ELSEWHERE.test(program)) return [unseen, `Have ${program} start quota-watch run, with the job as its command.`];
  if (!OWN_SETTINGS.test(program)) return warningsOfShell(shellTextOf(command));
  return [
    unseen,
    "Give its client the base URL below instead. --cap then applies to its calls, but --max-credits does not.",
    ...providers.map(({ id, name, origin }) => `  ${name}: ${relayOrigin}/${id} in place of ${origin}`),
  ];
}
