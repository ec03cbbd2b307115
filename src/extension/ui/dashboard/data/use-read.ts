import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Report } from "../../../../core/formats/report";
import { messageOf } from "../../../../core/utilities/errors";
import { type Database, openDatabase } from "../../../storage/database";

let opening: Promise<Database> | undefined;

function forget() {
  opening = undefined;
}

export function database(): Promise<Database> {
  opening ??= openDatabase(forget);
  opening.catch(forget);
  return opening;
}

export const whenIdle = () => new Promise((resolve) => requestIdleCallback(resolve, { timeout: 200 }));

/** Changes when the stored history has. The report itself changes with the clock too. */
export const revisionOf = ({ history }: { history: Pick<Report["history"], "source" | "revision"> }) =>
  `${history.source} ${history.revision}`;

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
      await read((value) => setState({ value }), queue).catch((error) => setState({ error: messageOf(error) }));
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
