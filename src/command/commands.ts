import type { Usage } from "./arguments/help";
import type { Given } from "./arguments/options";

interface Command extends Usage {
  /** Besides its options. */
  takesWords?: true;
  perform(given: Given): Promise<unknown>;
}

const SETTINGS = ["cap", "plan", "provider", "pace", "no-pace", "webhook", "team"] as const;
const OF_RELAY = [...SETTINGS, "port", "upstream", "data"] as const;

// Each command loads only what it needs, which is most of its time.
export const COMMANDS: Record<string, Command> = {
  run: {
    form: "[options] -- COMMAND…",
    does: "Run a command, and count its calls",
    example: "--max-credits 200 -- python job.py",
    options: ["name", "max-credits", "quiet", "summary", "fail-on-cap", "keys-from", "real-keys", ...OF_RELAY],
    takesWords: true,
    perform: async (given) => (await import("./run/command")).run(given),
  },
  status: {
    form: "[options]",
    does: "Show what is left, what was spent, and what is blocking",
    example: "--json",
    options: ["json", "data"],
    perform: async (given) => (await import("./status")).status(given),
  },
  report: {
    form: "[options]",
    does: "Show which script, run, endpoint, day or machine spent it",
    example: "--by run --since 24h",
    options: ["by", "since", "json", "csv", "data"],
    perform: async (given) => (await import("./report")).report(given),
  },
  set: {
    form: "[options]",
    does: "Save caps and other settings, or list them",
    example: "--cap scout=1000/day --pace",
    options: [...OF_RELAY],
    perform: async (given) => (await import("./set")).set(given),
  },
  check: {
    form: "PROVIDER [options]",
    does: "Exit 0 for go, 1 if refused, capped or short of credits, and 3 if the balance is unknown",
    example: "serpex --need 500 && quota-watch run -- python job.py",
    options: ["need", "key", "data"],
    takesWords: true,
    perform: async (given) => (await import("./check")).check(given),
  },
  balance: {
    form: "PROVIDER [N] [options]",
    does: "Record N as the balance, or read it with a key from PROVIDER_API_KEY or standard input",
    example: "scout 4400",
    options: ["key", "port", "upstream", "data"],
    takesWords: true,
    perform: async (given) => (await import("./balance")).balance(given),
  },
  merge: {
    form: "PROVIDER ENDING ENDING [options]",
    does: "Say that two keys share one balance, and count them as one account",
    example: "webscrape c91e 77b0",
    options: ["data"],
    takesWords: true,
    perform: async (given) => (await import("./sharing")).sharing(given, { isShared: true }),
  },
  "keep-apart": {
    form: "PROVIDER ENDING ENDING [options]",
    does: "Say that two keys each have a balance of their own",
    example: "webscrape c91e 77b0",
    options: ["data"],
    takesWords: true,
    perform: async (given) => (await import("./sharing")).sharing(given, { isShared: false }),
  },
  relay: {
    form: "[options]",
    does: "Run the relay here, for scripts that are given its address",
    example: "--port 47821",
    options: [...OF_RELAY],
    perform: async (given) => (await import("./relay")).relay(given),
  },
  link: {
    form: "[options]",
    does: "Print the link that pairs the extension",
    example: "",
    options: ["data"],
    perform: async (given) => (await import("./relay")).link(given),
  },
  stop: {
    form: "[options]",
    does: "End the relay, and let the calls under way finish",
    example: "",
    options: ["data"],
    perform: async (given) => (await import("./relay")).stop(given),
  },
  path: {
    form: "chrome|firefox",
    does: "Print the folder of the built extension",
    example: "chrome",
    options: [],
    takesWords: true,
    perform: async (given) => (await import("./path")).path(given),
  },
};
