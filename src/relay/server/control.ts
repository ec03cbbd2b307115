import { idOf } from "../../providers/added";
import type { Asked, Control, RelayOptions, Settings } from "../control/control";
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
  caps.flatMap(({ provider, per, zone }) => (per === "day" ? `${provider} ${zone}` : []));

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
  await (hasNewDay ? secrets.team?.countForOthers() : secrets.team?.shareSettings());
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
  async function report() {
    await secrets.team?.catchUp();
    return relay.report();
  }
  return {
    report,
    retire,
    history: async (firstDay) => ({ report: await report(), history: await figures.history(firstDay) }),
    join: async (asked) => ({ warnings: await applyAsked(relay, asked), options: relay.optionsForNext() }),
    balance: async (given) => takeBalance(figures, given, relay.options.upstreams),
    sharing: async (given) => answerSharing(figures, given),
    async "start-run"(setup) {
      if (setup.team && setup.team !== secrets.team?.url) await secrets.apply({ team: setup.team });
      return runs.start(setup);
    },
    async "end-run"({ id, alsoPort }) {
      await relay.recorder.settled();
      await secrets.team?.handIn();
      const latest = await relay.report();
      const { tag, ...seen } = await runs.end(id, alsoPort, latest.accounts);
      const caps = figures.settings.providers.flatMap((provider) => figures.caps.list(provider.id, tag));
      return { ...seen, caps, report: latest };
    },
    async record(call) {
      figures.record(call);
      return null;
    },
  };
}
