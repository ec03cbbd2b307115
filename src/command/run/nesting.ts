import { existsSync, realpathSync } from "node:fs";
import * as v from "valibot";
import { type Environment, RUN } from "../../glue/variables";
import { parseJson } from "../../providers/fields";
import { type RunSetup, RunTagSchema, WayOnSchema } from "../../relay/control/control";

/** What a run leaves in its command's environment, for a run that is started within it. */
const OuterRunSchema = v.object({
  ...WayOnSchema.entries,
  dataFolder: v.string(),
  tag: RunTagSchema,
  wayOn: v.optional(WayOnSchema),
});
export type OuterRun = v.InferOutput<typeof OuterRunSchema>;

/**
 * How a call comes under the caps of the run that this one is within. One relay counts it for both runs. With a relay
 * each, the inner one sends it on through the outer run's port, so that each folder has it once.
 */
export function nesting(env: Environment, dataFolder: string): { within?: OuterRun["tag"]; wayOn?: RunSetup["wayOn"] } {
  const outer = parseJson(env[RUN] ?? "");
  if (!v.is(OuterRunSchema, outer)) return {};
  if (existsSync(dataFolder) && outer.dataFolder === realpathSync(dataFolder)) {
    return { within: outer.tag, wayOn: outer.wayOn };
  }
  return { wayOn: { proxyUrl: outer.proxyUrl, origins: outer.origins } };
}
