import type { Usage } from "./arguments/help";
import type { CommandName } from "./arguments/option-list";
import type { Given } from "./arguments/options";

interface Command extends Usage {
  /** Besides its options. */
  takesWords?: true;
  perform(given: Given): Promise<unknown>;
}

// Each command loads only what it needs, which is most of its time.
export const COMMANDS: Record<CommandName, Command> = {
  run: {
    form: "[options] -- COMMAND…",
    does: "Run a command, and count its calls",
    example: "--max-credits 200 -- python job.py",
    takesWords: true,
    perform: async (given) => (await import("./run/command")).run(given),
  },
  status: {
    form: "[options]",
    does: "Show what is left, what was spent, and what is blocking",
    example: "--json",
    perform: async (given) => (await import("./status")).status(given),
  },
  report: {
    form: "[options]",
    does: "Show which script, run, endpoint, key, day, month or machine spent it, and what that cost",
    example: "--since 2026-12 --until 2026-12",
    perform: async (given) => (await import("./report/command")).report(given),
  },
  set: {
    form: "[options]",
    does: "Save caps and other settings, or list them",
    example: "--cap scout=1000/day --pace",
    perform: async (given) => (await import("./set")).set(given),
  },
  check: {
    form: "PROVIDER [options]",
    does: "Exit 0 for go, 1 if refused, capped or short of credits, and 3 if the balance is unknown",
    example: "serpex --need 500 && quota-watch run -- python job.py",
    takesWords: true,
    perform: async (given) => (await import("./check")).check(given),
  },
  balance: {
    form: "PROVIDER [N] [options]",
    does: "Record N as the balance, or read it with a key from PROVIDER_API_KEY or standard input",
    example: "scout 4400",
    takesWords: true,
    perform: async (given) => (await import("./balance")).balance(given),
  },
  merge: {
    form: "PROVIDER ENDING ENDING [options]",
    does: "Say that two keys share one balance, and count them as one account",
    example: "webscrape c91e 77b0",
    takesWords: true,
    perform: async (given) => (await import("./sharing")).sharing(given, { isShared: true }),
  },
  "keep-apart": {
    form: "PROVIDER ENDING ENDING [options]",
    does: "Say that two keys each have a balance of their own",
    example: "webscrape c91e 77b0",
    takesWords: true,
    perform: async (given) => (await import("./sharing")).sharing(given, { isShared: false }),
  },
  relay: {
    form: "[options]",
    does: "Run the relay here, for scripts that are given its address",
    example: "--port 47821",
    perform: async (given) => (await import("./relay")).relay(given),
  },
  link: {
    form: "[options]",
    does: "Print the link that connects the extension",
    example: "",
    perform: async (given) => (await import("./relay")).link(given),
  },
  stop: {
    form: "[options]",
    does: "End the relay, and let the calls under way finish",
    example: "",
    perform: async (given) => (await import("./relay")).stop(given),
  },
  path: {
    form: "chrome|firefox",
    does: "Print the folder of the built extension",
    example: "chrome",
    takesWords: true,
    perform: async (given) => (await import("./path")).path(given),
  },
};
