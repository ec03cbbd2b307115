import { existsSync, realpathSync } from "node:fs";
import * as v from "valibot";
import { type Environment, RUN } from "../../glue/variables";
import { parseJson } from "../../providers/fields";
import { type RunTag, RunTagSchema, WayOnSchema } from "../../relay/control/control";

/** What a run leaves in its command's environment, for a run that is started within it. */
const OuterRunSchema = v.object({
  ...WayOnSchema.entries,
  dataFolder: v.string(),
  /** By data folder: the innermost of this run and those that it is within. */
  tags: v.record(v.string(), RunTagSchema),
  wayOn: v.optional(WayOnSchema),
});
export type OuterRun = v.InferOutput<typeof OuterRunSchema>;

export interface Nesting extends Pick<OuterRun, "tags" | "wayOn"> {
  within?: RunTag;
}

/**
 * How a call comes under the caps of the runs that this one is within. One relay counts it for all the runs of its
 * folder. To reach another folder's relay, it is sent on through the outer run's port.
 */
export function nestingOf(env: Environment, dataFolder: string): Nesting {
  const outer = parseJson(env[RUN] ?? "");
  if (!v.is(OuterRunSchema, outer)) return { tags: {} };
  const { tags, proxyUrl, origins } = outer;
  const folder = existsSync(dataFolder) ? realpathSync(dataFolder) : dataFolder;
  return { tags, within: tags[folder], wayOn: outer.dataFolder === folder ? outer.wayOn : { proxyUrl, origins } };
}
