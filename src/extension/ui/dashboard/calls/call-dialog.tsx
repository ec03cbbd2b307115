import { useLayoutEffect, useRef } from "preact/hooks";
import { incidentIdOf } from "../../../../core/engine/derive/incidents";
import { windowOf } from "../../../../core/engine/derive/loads";
import type { Call } from "../../../../core/records/call";
import { isUnfinishedJob } from "../../../../core/records/job-cost";
import { describeRefusal } from "../../../../core/words/incident";
import { formatCredits, plural } from "../../../../core/words/units";
import { formatSecond } from "../../shared/dates";
import { Facts } from "../../shared/facts";
import { linkTo } from "../../shared/links";
import { useProvider } from "../../shared/providers";
import { costWordsOf, describeStatus, durationMsOf } from "../insights/call-words";

export function CallDialog({ call, account, close }: { call: Call; account: string; close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const provider = useProvider(call);
  const { refusal, balance, retryAt } = call;
  const incidentId = refusal && incidentIdOf(call.keyId, call.endedAt ?? call.startedAt, refusal.cause);
  const durationMs = durationMsOf(call);
  const refused = refusal && describeRefusal({ ...refusal, balance }, windowOf(provider, refusal));
  return (
    <dialog ref={dialog} class="card" aria-label="Call" onClose={close}>
      <form method="dialog" class="panel">
        <div class="row">
          <h2>{call.endpoint}</h2>
          <button type="submit">Close</button>
        </div>
        <p class="tip">
          <b>
            {call.costBasis === "unpriced"
              ? "Cost unknown"
              : (isUnfinishedJob(call) ? "At least " : "") + plural(call.credits, "credit")}
            .
          </b>{" "}
          {costWordsOf(call).long}
        </p>
        <Facts
          of={{
            Sent: formatSecond(call.startedAt),
            Took: durationMs !== undefined && `${formatCredits(durationMs)} ms`,
            Account: account,
            Key: call.keyHint && `…${call.keyHint}`,
            [call.journal ? "Script" : "Site"]: call.site,
            Status: describeStatus(call),
            Refused:
              refused && incidentId ? <a {...linkTo("throttles", { incident: incidentId })}>{refused}</a> : refused,
            "The provider said": refusal?.message && <q>{refusal.message}</q>,
            "Retry allowed": retryAt !== undefined && formatSecond(retryAt),
            "Balance in the reply": balance !== undefined && formatCredits(balance),
            "Counts against the rate limit as": call.slots > 1 && plural(call.slots, "call"),
            "Request id": call.requestId,
          }}
        />
      </form>
    </dialog>
  );
}
