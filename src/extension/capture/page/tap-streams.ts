import { alongside, hookMethod, quietly, setMethod } from "./hooks";
import type { TappedReply } from "./tapped-reply";

type Step = ReadableStreamReadResult<BufferSource>;

const replies = new WeakMap<ReadableStream, TappedReply>();

export const replyOfStream = (stream: ReadableStream | null) => (stream ? replies.get(stream) : undefined);

/**
 * Sees each chunk of a body as the page reads it. A clone would not do: it would hold the connection open after the page
 * has cancelled. The hooks are on this one stream, so no other pays for them.
 */
export function tapStream(stream: ReadableStream, reply: TappedReply): void {
  if (replies.has(stream)) return;
  replies.set(stream, reply);
  const collect = reply.collector("the page's");
  const seeSteps = (source: object, name: string) =>
    hookMethod(source, name, (_, step: Promise<Step>) => alongside(step, collect));

  hookMethod(stream, "getReader", (_, reader: object) => seeSteps(reader, "read"));
  for (const name of ["values", Symbol.asyncIterator]) {
    hookMethod(stream, name, (_, iterator: object) => seeSteps(iterator, "next"));
  }
  hookMethod(stream, "tee", (_, branches: ReadableStream[]) => {
    for (const branch of branches) tapStream(branch, reply);
  });

  const { pipeThrough } = stream;
  const passThrough = (): ReadableStream =>
    pipeThrough.call(
      stream,
      new TransformStream({
        transform(value, controller) {
          quietly(() => collect({ value }));
          controller.enqueue(value);
        },
        flush: () => void quietly(() => collect({ done: true })),
      }),
    );
  for (const name of ["pipeTo", "pipeThrough"] as const) {
    const pipe = stream[name] as (this: ReadableStream, to: unknown, options?: StreamPipeOptions) => unknown;
    // With `preventCancel` the page means to read on afterwards, from a stream that must then be unlocked.
    setMethod(stream, name, (to: unknown, options?: StreamPipeOptions) =>
      pipe.call((!options?.preventCancel && quietly(passThrough)) || stream, to, options),
    );
  }
}
