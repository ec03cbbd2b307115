import { useLayoutEffect, useRef } from "preact/hooks";
import { COST_WORDS, describeStatus, durationMsOf } from "../../../core/insights/call-words";
import type { Call } from "../../../core/records/call";
import { formatCredits, plural } from "../../../core/report/format";
import { incidentWords } from "../../../core/report/incident-words";
import { providerById } from "../../../providers/registry";
import { formatSecond } from "../../shared/dates";
import { Facts } from "../../shared/facts";
import { linkTo } from "../../shared/links";

export function CallDialog({ call, account, close }: { call: Call; account: string; close: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { refusal, incidentId, balance, retryAt } = call;
  const durationMs = durationMsOf(call);
  const refused = refusal && incidentWords(providerById(call.provider), { ...refusal, slots: call.slots }).headline;
  return (
    <dialog ref={dialog} class="card" aria-label="Call" onClose={close}>
      <form method="dialog" class="panel">
        <div class="row">
          <h2>{call.endpoint}</h2>
          <button type="submit">Close</button>
        </div>
        <p class="tip">
          <b>{call.costBasis === "unpriced" ? "Cost unknown" : plural(call.credits, "credit")}.</b>{" "}
          {COST_WORDS[call.costBasis].long}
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
            "Rate slots": call.slots,
            "Request id": call.requestId,
          }}
        />
      </form>
    </dialog>
  );
}
