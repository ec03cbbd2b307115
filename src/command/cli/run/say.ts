import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { SYSTEM } from "../../relay/system";

/** Straight to the descriptor, since opening `process.stderr` would change the mode of a pipe that the command shares. */
export function say(...lines: string[]): void {
  const text = lines.map((line) => `quota-watch: ${line}\n`).join("");
  try {
    if (SYSTEM.consoleNeedsStream && isatty(2)) process.stderr.write(text);
    else if (text) writeSync(2, text);
  } catch {
    // Nobody is reading, and the command's status must still be passed on.
  }
}
