import { scriptNameOf } from "../../../core/formats/relay";
import { type RunTag, type Settings, withOuterRuns } from "../control/control";

export type Run = Pick<RunTag, "id" | "name" | "maxCredits" | "maxPer" | "caps"> & { within?: Run };

/** Some of a provider's calls. With none of the optional fields, all of them. */
export interface Whose {
  provider: string;
  keyId?: string;
  /** In lower case. */
  keyEnding?: string;
  /** The calls of all runs of this name. */
  script?: string;
  runId?: string;
}

/** An amount, a period, and whose calls it covers. */
export interface Cap {
  provider: string;
  credits: number;
  per: "day" | "month" | "run";
  /** More than one for the budget of an account with several keys. */
  covers: [Whose, ...Whose[]];
  /** One that a run was given binds that run alone. */
  setBy: "command" | "browser" | "run";
  /** What a browser's pages have spent toward it on a date in its zone. */
  besides?: { date: string; zone?: string; credits: number };
}

const fromOption = ({ provider, keyEnding, credits, per }: Settings["caps"][number], setBy: Cap["setBy"]): Cap => ({
  provider,
  credits,
  per,
  covers: [{ provider, keyEnding }],
  setBy,
});

function fromBudget({
  provider,
  keyIds,
  credits,
  date,
  zone,
  spentBesides,
}: Settings["budgets"][string][number]): Cap[] {
  const [first, ...others] = keyIds.map((keyId) => ({ provider, keyId }));
  const besides = { date, zone, credits: spentBesides };
  return first ? [{ provider, credits, per: "day", covers: [first, ...others], setBy: "browser", besides }] : [];
}

function fromMaxCredits({ id, name, maxCredits: credits, maxPer }: Run, provider: string): Cap[] {
  if (credits === undefined) return [];
  const whose = maxPer ? { provider, script: scriptNameOf(name) } : { provider, runId: id };
  return [{ provider, credits, per: maxPer ?? "run", covers: [whose], setBy: "run" }];
}

/** The saved caps and the paired browsers' budgets. */
export function lastingCaps({ caps, budgets }: Settings, now: number): Cap[] {
  const inForce = Object.values(budgets)
    .flat()
    .filter(({ resumedUntil }) => resumedUntil <= now);
  return [...caps.map((cap) => fromOption(cap, "command")), ...inForce.flatMap(fromBudget)];
}

/** Those of the runs that it is within too. */
export const capsOfRun = (run: Run | undefined, provider: string): Cap[] =>
  withOuterRuns(run).flatMap((each) => [
    ...(each.caps ?? []).filter((cap) => cap.provider === provider).map((cap) => fromOption(cap, "run")),
    ...fromMaxCredits(each, provider),
  ]);

/** Which of its provider's keys a cap is on, as its report has them. */
export const keysOf = ({ covers }: Cap) => ({
  keyIds: covers[0].keyId ? covers.flatMap(({ keyId }) => keyId ?? []) : null,
  keyEnding: covers[0].keyEnding,
});
