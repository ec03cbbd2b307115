/** Runs tasks one at a time, in the order given. One that fails holds up no other, and only its own caller hears of it. */
export class Queue {
  #last: Promise<unknown> = Promise.resolve();

  add<Result>(task: () => Result | PromiseLike<Result>): Promise<Result> {
    const running = this.#last.then(task);
    this.#last = running.catch(() => {});
    return running;
  }

  /** Resolves once the tasks given so far have ended. */
  async drained(): Promise<void> {
    await this.#last;
  }
}

/** Runs a task once at a time. Each caller waits for a run that began after it asked, and callers that wait share one. */
export function oneAtATime(task: () => Promise<void>): () => Promise<void> {
  const queue = new Queue();
  let next: Promise<void> | undefined;
  return () => {
    next ??= queue.add(() => {
      next = undefined;
      return task();
    });
    return next;
  };
}
