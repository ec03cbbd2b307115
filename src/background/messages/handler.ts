import type { MessageOf, MessageType, ReplyTo } from "../../core/messages";

/** A message whose reply is only `{ ok: true }` gives nothing, and the router answers for it. */
type Handler<Type extends MessageType> = (
  message: MessageOf<Type>,
) => Promise<ReplyTo<Type> extends { ok: true } ? void : ReplyTo<Type>>;

export type Handlers<Types extends MessageType = MessageType> = { [Type in Types]: Handler<Type> };
