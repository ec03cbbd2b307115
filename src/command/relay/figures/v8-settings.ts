import { setFlagsFromString } from "node:v8";

/** Before any WebAssembly is loaded. Together these keep a busy relay's memory to about half. */
export function spareMemory(): void {
  // Compiling SQLite and the HTTP parser a second time takes 60 MB, and little of a call's time is spent in them.
  setFlagsFromString("--liftoff-only");
  setFlagsFromString("--no-wasm-dynamic-tiering");
  // The heap would otherwise grow to several times what is in use before it is collected.
  setFlagsFromString("--heap-growing-percent=30");
  // Under a flood, the space for new objects would grow to 32 MB.
  setFlagsFromString("--semi-space-growth-factor=1");
}
