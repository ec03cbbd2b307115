import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { get } from "node:http";
import { json } from "node:stream/consumers";
import * as v from "valibot";
import { parseJson } from "../../../core/providers/fields";
import { codeOf, UserError } from "../../../core/utilities/errors";
import { type Environment, RUN } from "../../glue/variables";
import { type RunTag, RunTagSchema, WayOnSchema } from "../../relay/control/control";
import { STAND_INS_URL, type StandIn } from "../../relay/control/stand-ins";
import { basicAuthorization } from "../../relay/network/proxies";

/** What a run leaves in its command's environment, for a run that is started within it. */
const OuterRunSchema = v.object({
  ...WayOnSchema.entries,
  dataFolder: v.string(),
  /** By data folder: the innermost of this run and those that it is within. */
  tags: v.record(v.string(), RunTagSchema),
  wayOn: v.optional(WayOnSchema),
  hasStandIns: v.optional(v.boolean()),
});
export type OuterRun = v.InferOutput<typeof OuterRunSchema>;

export interface Nesting extends Pick<OuterRun, "tags" | "wayOn"> {
  within?: RunTag;
}

export function outerRunOf(env: Environment): OuterRun | undefined {
  const outer = parseJson(env[RUN] ?? "");
  return v.is(OuterRunSchema, outer) ? outer : undefined;
}

/** Those of the runs that this process is within. The run's port has them, whichever relay serves it by now. */
export async function outerStandIns(env: Environment): Promise<StandIn[]> {
  const outer = outerRunOf(env);
  if (!outer?.hasStandIns) return [];
  const proxy = new URL(outer.proxyUrl);
  const headers = basicAuthorization(proxy, "proxy-authorization");
  try {
    const [response] = await once(get(proxy.origin, { path: STAND_INS_URL, headers, agent: false }), "response");
    return (await json(response)) as StandIn[];
  } catch (error) {
    throw new UserError(`The keys at hand are stand-ins of a run that can no longer be reached (${codeOf(error)}).`);
  }
}

/**
 * How a call comes under the caps of the runs that this one is within. One relay counts it for all the runs of its
 * folder. To reach another folder's relay, it is sent on through the outer run's port.
 */
export function nestingOf(env: Environment, dataFolder: string): Nesting {
  const outer = outerRunOf(env);
  if (!outer) return { tags: {} };
  const { tags, proxyUrl, origins } = outer;
  const folder = existsSync(dataFolder) ? realpathSync.native(dataFolder) : dataFolder;
  return { tags, within: tags[folder], wayOn: outer.dataFolder === folder ? outer.wayOn : { proxyUrl, origins } };
}
