import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import type { GuardRefusal } from "../../../core/figures/caps";
import { REFUSED_HEADER } from "../../../core/formats/relay";
import type { Provider } from "../../../core/providers/provider";
import { describeRefusalToClient, whyRefused } from "../../../core/words/refusal";
import { type RunTag, withOuterRuns } from "../control/control";
import { type Guard, LONGEST_PACE_WAIT_MS } from "../guard/guard";
import { type Answer, reasonOf } from "../guard/guarded";
import { forward, type Target } from "../network/forward";
import { sendJson } from "../network/http-server";
import { BodyReader } from "./body-reader";
import type { Recorder, Recording } from "./recorder";
import type { Route } from "./routes";

/** A request on its way to a provider. */
export interface Passage {
  request: IncomingMessage;
  response: ServerResponse;
  route: Route;
  target: Target;
  run?: RunTag;
  /** Sends it to the relay after this one instead, with its body if that has been read. */
  moveOn(body?: Target["body"]): void;
}

function refuse(response: ServerResponse, provider: Provider, refusal: GuardRefusal, why: string): void {
  response.setHeader(REFUSED_HEADER, reasonOf(refusal));
  const isPace = refusal.reason === "pace";
  if (isPace) response.setHeader("retry-after", Math.ceil(refusal.retryInMs / 1_000));
  // SDKs retry a 429, and stop at a 402.
  sendJson(response, isPace ? 429 : 402, provider.errorBody(describeRefusalToClient(refusal, why), isPace));
}

const asBody = (chunks: Buffer[]) =>
  chunks.length > 1 ? Readable.from(chunks.splice(0)) : (chunks.pop() ?? Buffer.alloc(0));

/** Where requests meet the guard: each is priced, waits its turn, and is then forwarded or refused. */
export class Gate {
  /** How many requests it has forwarded whose replies have not ended. */
  inFlight = 0;
  #isClosed = false;
  readonly #bodies = new BodyReader();
  /** Each sends a waiting request on to the next relay. */
  readonly #waiting = new Set<() => void>();

  constructor(
    private readonly journalId: string,
    private readonly guard: Guard,
    private readonly recorder: Recorder,
    private readonly onAnswer: (answer: Answer, run: RunTag | undefined) => void,
  ) {}

  pass(passage: Passage): void {
    const { request, response, route, target, run } = passage;
    if (this.#isClosed) {
      passage.moveOn();
    } else if (this.guard.isOnFor(route.provider, run) || this.#hasLostCaps(passage)) {
      this.#passGuarded(passage).catch((error) => response.destroy(error));
    } else {
      this.#forward(passage, target, this.recorder.observe(request, route, run));
    }
  }

  /** The requests that wait, and all later ones, go to the next relay. */
  close(): void {
    this.#isClosed = true;
    for (const moveOn of [...this.#waiting]) moveOn();
  }

  /** A folder with another journal than the run began with has been deleted since, and with it what the caps had counted. */
  #hasLostCaps({ run, route }: Passage): boolean {
    return withOuterRuns(run).some(
      ({ capped }) => capped && capped.journalId !== this.journalId && capped.providers.includes(route.provider.id),
    );
  }

  #forward({ request, response }: Passage, target: Target, recording: Recording): void {
    this.inFlight++;
    response.once("close", () => this.inFlight--);
    forward(request, response, target, recording);
  }

  async #passGuarded(passage: Passage): Promise<void> {
    const { request, response, route, target, run } = passage;
    const { provider } = route;
    if (!(await this.#bodies.roomFor(request, response))) {
      if (response.headersSent || response.destroyed) return;
      const refusal = { reason: "pace", retryInMs: LONGEST_PACE_WAIT_MS } as const;
      const refused = { refusal, why: whyRefused(refusal) };
      this.onAnswer({ provider: provider.id, script: run?.name ?? "", refused, waitedMs: 0 }, run);
      return refuse(response, provider, refusal, refused.why);
    }
    const recording = this.recorder.observe(request, route, run);
    const chunks = await this.#bodies.read(request, response);
    const priced = chunks && (await recording.priced());
    if (!chunks || response.destroyed) return;
    if (this.#isClosed) return passage.moveOn(asBody(chunks));
    const send = () => this.#forward(passage, { ...target, body: asBody(chunks) }, recording);
    if (!priced) return send();

    const { call, limit } = priced;
    function moveOn(): void {
      leave();
      passage.moveOn(asBody(chunks ?? []));
    }
    const answer = (refusal: GuardRefusal | undefined, waitedMs: number) => {
      this.#waiting.delete(moveOn);
      const refused = refusal && { refusal, why: whyRefused(refusal, limit) };
      this.onAnswer({ provider: provider.id, script: call.site ?? "", refused, waitedMs }, run);
      if (refused) refuse(response, provider, refused.refusal, refused.why);
      else send();
    };
    if (call.listPrice !== "free" && this.#hasLostCaps(passage)) return answer({ reason: "deleted" }, 0);
    this.#waiting.add(moveOn);
    const takeBack = this.guard.ask({ call, provider, run, answer });
    const leave = () => {
      const wasWaiting = this.#waiting.delete(moveOn);
      if (wasWaiting) takeBack();
    };
    if (this.#waiting.has(moveOn)) response.once("close", leave);
  }
}
