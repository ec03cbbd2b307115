import * as v from "valibot";
import { MAX_FIELD_LENGTH, parseJson } from "../../core/providers/fields";
import { Amount, Instant, Text } from "../../core/records/scalars";
import { MAX_BODIES_LENGTH, MAX_BODIES_PER_MESSAGE, type TappedBody } from "./page/protocol";

const MessageSchema = v.object({
  type: v.literal("bodies"),
  bodies: v.pipe(v.string(), v.maxLength(MAX_BODIES_LENGTH)),
});

const BodySchema: v.GenericSchema<TappedBody> = v.object({
  url: v.string(),
  status: Amount,
  length: v.optional(Text),
  after: Instant,
  before: Instant,
  keyHint: v.optional(Text),
  sentLength: v.optional(Amount),
  fields: v.record(
    v.string(),
    v.union([v.pipe(v.number(), v.finite()), v.pipe(v.string(), v.maxLength(MAX_FIELD_LENGTH))]),
  ),
});

/** The well-formed bodies in a message from a page, or undefined if it is some other message. */
export function readPageMessage(message: unknown): TappedBody[] | undefined {
  if (!v.is(MessageSchema, message)) return undefined;
  const bodies = parseJson(message.bodies);
  return Array.isArray(bodies) && bodies.length <= MAX_BODIES_PER_MESSAGE
    ? bodies.filter((body) => v.is(BodySchema, body))
    : [];
}
