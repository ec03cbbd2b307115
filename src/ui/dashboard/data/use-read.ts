import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { wordsOf } from "../../shared/send";

/** Hands over each result as it has one. It can stop early once the view has `closed` or a newer read is `waiting`. */
export type Reader<Value> = (show: (value: Value) => void, queue: Readonly<Queue<Value>>) => Promise<void>;

interface Queue<Value> {
  waiting?: Reader<Value>;
  running?: boolean;
  closed?: boolean;
}

/**
 * Reads again whenever `inputs` change, one read at a time, so that a flood of changes neither piles reads up nor
 * starves the view. The last result stays until the next one comes.
 */
export function useRead<Value>(reader: Reader<Value>, inputs: unknown[]): { value?: Value; error?: string } {
  const [state, setState] = useState<{ value?: Value; error?: string }>({});
  const queue = useRef<Queue<Value>>({}).current;

  async function drain() {
    queue.running = true;
    for (let read = queue.waiting; read && !queue.closed; read = queue.waiting) {
      queue.waiting = undefined;
      await read((value) => setState({ value }), queue).catch((error) => setState({ error: wordsOf(error) }));
    }
    queue.running = false;
  }

  useLayoutEffect(() => {
    queue.waiting = reader;
    if (!queue.running) drain();
  }, inputs);
  useLayoutEffect(
    () => () => {
      queue.closed = true;
    },
    [],
  );
  return state;
}
