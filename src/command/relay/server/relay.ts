import { setTimeout as sleep } from "node:timers/promises";
import { isNear, isPassed } from "../../../core/figures/caps";
import type { AccountReport } from "../../../core/figures/figures";
import type { Call } from "../../../core/records/call";
import { canHaveBalance } from "../../../core/records/key-kinds";
import { isLackOfRoom } from "../../../core/records/outcome";
import { coversKey } from "../../../core/records/relay-guard";
import { codeOf } from "../../../core/utilities/errors";
import { describeCap, describeNearCap } from "../../../core/words/caps";
import { describeStopByCap, whyRefused } from "../../../core/words/refusal";
import type { RelayOptions, RelayReport, RunTag } from "../control/control";
import type { RelayFigures } from "../figures/relay-figures";
import { Guard } from "../guard/guard";
import { type Answer, isWorthNoting } from "../guard/guarded";
import { localZone } from "../guard/periods";
import { Alerter } from "./alerter";
import { throttleLine } from "./console-lines";
import { Gate } from "./gate";
import { NextRelay } from "./next-relay";
import { createRecorder, type Ended, type Recorder } from "./recorder";
import { RefusalLog } from "./refusal-log";
import { Router } from "./routes";
import { serveRun } from "./run-calls";
import { Runs } from "./runs";
import { SecretSettings } from "./secret-settings";

/** After this, a call that is still in flight finishes here and is recorded by the next relay. */
const LONGEST_DRAIN_MS = 5_000;

/** The parts that a call passes through, from a port to the journal, and what joins them. */
export class Relay {
  readonly router: Router;
  readonly gate: Gate;
  readonly recorder: Recorder;
  readonly runs: Runs;
  readonly refusals = new RefusalLog();
  readonly next = new NextRelay(() => this.optionsForNext());
  readonly secrets: SecretSettings;
  readonly alerter: Alerter;
  readonly #guard: Guard;
  #isRecording = true;

  /** `options.port` is the one that it listens on. */
  constructor(
    readonly figures: RelayFigures,
    readonly options: RelayOptions,
  ) {
    const { settings, underWay } = figures;
    let turn: NodeJS.Timeout | undefined;
    const clocks = { now: figures.now, steadyNow: () => performance.now() };
    this.#guard = new Guard(figures.caps, figures.tally, clocks, (waitMs) => {
      clearTimeout(turn);
      turn = setTimeout(() => this.#guard.advance(), Math.ceil(waitMs));
    });
    this.secrets = new SecretSettings(figures, this.#guard, options, () => this.alerter.soon());
    this.alerter = new Alerter(figures, this.secrets, (accounts) => this.#shareLimits(accounts));
    this.recorder = createRecorder(figures.identity, {
      onSend: (call) => {
        this.#holdIfCapped(call);
        this.#guard.sent(call.id);
        underWay.add(call);
      },
      onNeverSent: (callId) => {
        this.#guard.release(callId);
        underWay.remove(callId);
      },
      onEnd: (ended) => this.#record(ended),
      onFault: (error) => figures.noteUnrecorded(codeOf(error)),
    });
    this.gate = new Gate(figures.identity.journalId, this.#guard, this.recorder, (answer, run) =>
      this.#noteAnswer(answer, run),
    );
    this.router = new Router(() => settings.providers);
    const accountsNow = async () => (await figures.report()).report.accounts;
    this.runs = new Runs(options.dataFolder, serveRun(this.router, this.gate, this.next), accountsNow);

    const followSettings = () => {
      this.#guard.isPacing = settings.current.pace === true;
      figures.caps.holds.carryOver();
      for (const call of underWay.calls.values()) this.#holdIfCapped(call);
      this.#guard.advance();
      this.alerter.soon();
    };
    settings.on("change", followSettings);
    followSettings();
  }

  /** With the caps of that run too. */
  async report(run?: RunTag): Promise<RelayReport> {
    await this.recorder.settled();
    return {
      ...(await this.figures.report(run)).report,
      running: true,
      zone: localZone(),
      guarded: this.refusals.guarded,
      capFault: this.#capFault(),
    };
  }

  optionsForNext(): RelayOptions {
    const { dataFolder, upstreams, port, isStartedByHand } = this.options;
    return { dataFolder, upstreams, isStartedByHand, lastPort: port, ...this.secrets.unsaved };
  }

  /** Takes no more calls, and gives those in flight a while to end. */
  async drain(): Promise<void> {
    this.gate.close();
    const deadline = performance.now() + LONGEST_DRAIN_MS;
    while (this.gate.inFlight > 0 && performance.now() < deadline) await sleep(5);
  }

  /** Nothing is written to the folder after this. */
  async close(): Promise<void> {
    // A connection that has just closed has yet to end its call.
    await sleep();
    await this.recorder.settled();
    this.runs.logAll();
    await this.alerter.finish();
    await this.secrets.close();
    await this.abandon();
  }

  /** For a folder that has been deleted, and may be another relay's by now. */
  async abandon(): Promise<void> {
    this.#isRecording = false;
    this.gate.close();
    this.alerter.stop();
    this.secrets.abandon();
    await this.figures.close();
  }

  #capFault(): string | undefined {
    const problem = this.#guard.team?.problem;
    const error = this.figures.tally.failure;
    if (problem) return whyRefused({ reason: "team", problem });
    return error ? whyRefused({ reason: "unwritable", error }) : undefined;
  }

  /** A cap that is set while a call is on its way must count that call too. */
  #holdIfCapped(call: Call): void {
    const { caps, tally } = this.figures;
    if (!tally.entry(call.id) && caps.applyTo(call.provider, undefined)) caps.holds.holdLate(call);
  }

  #record({ call: ended, provider, run }: Ended): void {
    const call = this.figures.caps.holds.priced(ended);
    if (!this.#isRecording) return void this.next.record(call);
    if (call.refusal && isLackOfRoom(call.refusal.cause)) console.log(throttleLine(provider, call, call.refusal));
    this.#guard.settle({ call, run });
    if (call.job || call.credits > 0) this.#tellOfCapsOn(call, run);
    this.alerter.callers.note(call);
    this.alerter.soon();
    this.figures.record(call);
  }

  #tellOfCapsOn({ provider, keyId, keyHint, site }: Call, run: RunTag | undefined): void {
    const caps = this.figures.caps.list(provider, run).filter((cap) => coversKey(cap, { id: keyId, hint: keyHint }));
    for (const cap of caps) {
      if (isPassed(cap)) this.alerter.tellOfCap("cap", cap, () => `${describeCap(cap)}.`, site ?? "");
      else if (isNear(cap)) this.alerter.tellOfCap("cap-near", cap, () => `${describeNearCap(cap)}.`, site ?? "");
    }
  }

  #noteAnswer(answer: Answer, run: RunTag | undefined): void {
    if (!isWorthNoting(answer)) return;
    this.refusals.note(answer);
    this.runs.noteAnswer(run, answer);
    const { refusal, why = "" } = answer.refused ?? {};
    if (refusal?.reason !== "cap") return;
    this.alerter.tellOfCap("cap", refusal.cap, () => describeStopByCap(refusal, why), answer.script);
  }

  /** An account's keys share the provider's limits. */
  #shareLimits(accounts: AccountReport[]): void {
    const owners = accounts.filter(canHaveBalance).flatMap(({ id, keys }) => keys.map((key) => [key.id, id] as const));
    this.#guard.accountOf = new Map(owners);
  }
}
