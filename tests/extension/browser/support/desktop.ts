import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import which from "which";
import { waitFor } from "../../../../sandbox/browser/wait-for";

const PROGRAMS = ["Xvfb", "dbus-daemon", "dbus-send", "dunst", "dunstctl"];

export const hasDesktopPrograms = () => PROGRAMS.every((program) => which.sync(program, { nothrow: true }));

/** A display, a session bus and a notification daemon of their own, which touch nothing of the user's. */
export async function startDesktop() {
  const children: ChildProcess[] = [];
  function start(program: string, args: string[], env = process.env) {
    const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "ignore"] });
    children.push(child);
    return child;
  }
  async function firstLineOf(program: string, args: string[]): Promise<string> {
    const [line] = await once(start(program, args).stdout, "data");
    return String(line).trim();
  }
  const display = await firstLineOf("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]);
  const bus = await firstLineOf("dbus-daemon", ["--session", "--nofork", "--print-address=1"]);
  const env = { DISPLAY: `:${display}`, DBUS_SESSION_BUS_ADDRESS: bus, WAYLAND_DISPLAY: "" };
  const options = { env: { ...process.env, ...env } };
  const run = async (program: string, ...args: string[]) => (await promisify(execFile)(program, args, options)).stdout;
  start("dunst", [], options.env);
  // Asked of the bus, since asking the daemon itself would have the bus start a second one.
  const question = ["--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.NameHasOwner"];
  await waitFor("the notification daemon", async () =>
    (await run("dbus-send", ...question, "string:org.freedesktop.Notifications")).includes("true"),
  );

  return {
    env,
    countOnScreen: async () => Number(await run("dunstctl", "count", "displayed")),
    /** Closes those on the screen, and gives the words of all so far. */
    async takeNotifications(): Promise<string[]> {
      await run("dunstctl", "close-all");
      const [history] = JSON.parse(await run("dunstctl", "history")).data;
      return history.map(({ summary, body }) => `${summary.data}: ${body.data}`);
    },
    close() {
      for (const child of children.reverse()) child.kill();
    },
  };
}
