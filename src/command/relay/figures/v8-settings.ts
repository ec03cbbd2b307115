import { setFlagsFromString } from "node:v8";

function keepHeapSmall(isSmall: boolean): void {
  // The heap would otherwise grow to several times what is in use before it is collected. 0 leaves that to V8.
  setFlagsFromString(`--heap-growing-percent=${isSmall ? 30 : 0}`);
  // Under a flood, the space for new objects would grow to 32 MB.
  setFlagsFromString(`--semi-space-growth-factor=${isSmall ? 1 : 2}`);
}

/** Before any WebAssembly is loaded. Together these keep a busy relay's memory to about half. */
export function spareMemory(): void {
  // Compiling SQLite and the HTTP parser a second time takes 60 MB, and little of a call's time is spent in them.
  setFlagsFromString("--liftoff-only");
  setFlagsFromString("--no-wasm-dynamic-tiering");
  keepHeapSmall(true);
}

/** For a long task that somebody waits for. In a small heap, a quarter of its time would go to collecting garbage. */
export function withRoomyHeap<Result>(task: () => Promise<Result>): Promise<Result> {
  keepHeapSmall(false);
  return task().finally(() => keepHeapSmall(true));
}

/**
 * Most jobs end before Node 20 has compiled the path that a call takes, so a relay has that begin sooner. Later
 * releases of Node have a quicker compiler in between, and lack the flag.
 */
export function compileEarly(): void {
  if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=10000");
}
