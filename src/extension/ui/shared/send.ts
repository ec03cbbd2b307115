import type { Failure, MessageOf, MessageType, ReplyTo } from "../../../core/formats/messages";

// The pages call `chrome` itself, which gives promises in both browsers: the polyfill would slow the popup's opening.

/** Rejects with the background's own words when it refuses. */
export async function send<Type extends MessageType>(
  message: MessageOf<Type> & { type: Type },
): Promise<ReplyTo<Type>> {
  const reply: ReplyTo<Type> | Failure | undefined = await chrome.runtime.sendMessage(message);
  if (!reply) throw new Error("Quota Watch did not answer. Try again.");
  if ("error" in reply) throw new Error(reply.error);
  return reply;
}
