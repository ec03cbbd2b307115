import { idOf } from "../../../core/providers/added";
import { capTarget } from "../../../core/words/caps";
import type { Asked, Control, JournalCall, RelayOptions, RunTag, Settings } from "../control/control";
import { OptionError } from "../control/option-error";
import { usingFolder } from "../data-folder/data-folder";
import { takeBalance } from "./balances";
import type { Relay } from "./relay";
import { answerSharing } from "./sharing";

/** A command may leave these out, but not ask for another value than the relay has. */
function refuseOtherOptions(ours: RelayOptions, asked: RelayOptions): void {
  const otherUpstream = Object.keys(asked.upstreams).find((id) => asked.upstreams[id] !== ours.upstreams[id]);
  const isOtherPort = Boolean(asked.port) && asked.port !== ours.port;
  if (!isOtherPort && !otherUpstream) return;
  const option = isOtherPort ? `--port (${ours.port})` : `--upstream for ${otherUpstream}`;
  throw new OptionError(
    `The relay of ${ours.dataFolder} is running with another ${option}. Leave that option out, or end the relay with quota-watch stop.`,
  );
}

const cappedDays = ({ caps }: Settings) =>
  caps.flatMap((cap) => (cap.per === "day" ? `${capTarget(cap)} ${cap.zone}` : []));

export async function applyAsked(relay: Relay, { options: asked, changes, savesSecrets }: Asked): Promise<string[]> {
  const { figures, options, secrets } = relay;
  // A provider that the relay does not watch yet may bring its upstream.
  const isNew = ([provider]: [string, string]) =>
    !figures.settings.providers.some(({ id, isOff }) => id === provider && !isOff);
  const upstreams = { ...Object.fromEntries(Object.entries(asked.upstreams).filter(isNew)), ...options.upstreams };
  refuseOtherOptions({ ...options, upstreams }, asked);
  options.upstreams = upstreams;
  const hasNewDay = await usingFolder(options.dataFolder, async () => {
    // The team's settings come first, so that these changes are made to them.
    await secrets.apply(asked, savesSecrets);
    const daysBefore = cappedDays(figures.settings.current);
    figures.settings.apply(changes);
    return cappedDays(figures.settings.current).some((day) => !daysBefore.includes(day));
  });
  if (changes.caps.length > 0) await figures.seedCaps();
  await (hasNewDay ? secrets.team?.countNewDays() : secrets.team?.sync());
  const unwatchedByJobs = figures.settings.providers.filter(
    ({ id, isOff, origin }) =>
      !isOff && changes.additions.some((each) => idOf(each) === id) && relay.runs.isMissedByJob(origin),
  );
  const warnings = unwatchedByJobs.map(
    ({ name }) => `Calls to ${name} are neither counted nor capped in the jobs that are running already.`,
  );
  return secrets.team?.problem ? [secrets.team.problem, ...warnings] : warnings;
}

/** What the other commands can ask of a relay. */
export function controlOf(relay: Relay, retire: Control["retire"]): Control {
  const { figures, runs, secrets } = relay;
  async function report(run: RunTag | null = null) {
    await secrets.team?.catchUp();
    if (!run) return relay.report();
    const counts = figures.settings.providers.flatMap(({ id }) => figures.caps.countsFor(id, run));
    // If the server is away, the report says so.
    await secrets.team?.counts.exchange(counts).catch(() => {});
    return relay.report(run);
  }
  return {
    report,
    retire,
    "calls-fetched": async () => secrets.team?.history.calls.fetched ?? 0,
    async history(firstDay) {
      runs.logAll();
      return { report: await report(), history: await figures.history(firstDay) };
    },
    join: async (asked) => ({ warnings: await applyAsked(relay, asked), options: relay.optionsForNext() }),
    balance: async (given) => takeBalance(figures, given, relay.options.upstreams),
    sharing: async (given) => answerSharing(figures, given),
    authority: async (hosts) => (await import("./authority")).createAuthority(hosts),
    async "start-run"(setup) {
      if (setup.team && setup.team !== secrets.team?.url) await secrets.apply({ team: setup.team });
      return runs.start(setup);
    },
    async "end-run"({ id, alsoPort }) {
      await relay.recorder.settled();
      const [isHandedIn] = await Promise.all([secrets.team?.handIn(), relay.alerter.firstTries()]);
      const latest = await relay.report(runs.tagOf(id));
      const { calls, isFull } = figures.journal.unwritten;
      const unsaved = (calls as JournalCall[]).filter(({ runIds }) => runIds?.includes(id));
      const seen = await runs.end(id, alsoPort, latest.accounts);
      return { ...seen, unsaved, hasLostCalls: isFull, isHandedIn, relayPid: process.pid, report: latest, caps: [] };
    },
    async record(call) {
      figures.record(call);
      return null;
    },
  };
}
