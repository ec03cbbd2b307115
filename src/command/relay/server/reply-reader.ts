import { withBody } from "../../../core/metering/finish-call";
import type { Fields, Provider } from "../../../core/providers/provider";
import { type HeaderList, headerValue, isEventStream } from "../../../core/providers/requests";
import type { Call } from "../../../core/records/call";
import { copyBody } from "./body-copy";
import { EventReader } from "./event-reader";
import { FieldReader } from "./field-reader";

/** A stream of a free call tells of a job's steps, whose figures are not the job's. Most others name no cost at all. */
const namesCost = (provider: Provider, call: Call, fields: Fields) =>
  call.listPrice !== "free" && provider.readBody(fields, call.endpoint).credits !== undefined;

/** Reads a reply as it passes through `input`. Once that has ended, `addTo` gives the call with what it said. */
export function readReply(provider: Provider, headers: HeaderList) {
  const isStream = isEventStream(headerValue(headers, "content-type"));
  const reader = isStream ? new EventReader(provider.fields) : new FieldReader(provider.fields);
  const maxBytes = isStream ? Number.POSITIVE_INFINITY : undefined;
  const copy = copyBody(headerValue(headers, "content-encoding"), (chunk) => reader.write(chunk), maxBytes);
  async function addTo(call: Call): Promise<Call> {
    if (!(await copy?.isWhole)) return call;
    const fields = reader.fields();
    return isStream && !namesCost(provider, call, fields) ? call : withBody(provider, call, fields);
  }
  return { input: copy?.input, addTo };
}
