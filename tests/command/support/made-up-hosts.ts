import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { startSandbox } from "../../../sandbox/sandbox";
import { APIS } from "../../../sandbox/simulators/apis";
import { COMMAND, cleanUp, cleanUps, runCommand, temporaryFolder } from "./relay-process";

/** `api.serpex.dev` becomes `api.serpex.test`, so that a call which went past a run could reach no provider. */
export const madeUp = (text) =>
  Object.values(APIS).reduce((changed, { origin }) => {
    const { host } = new URL(origin);
    return changed.replaceAll(host, host.replace(/\w+$/, "test"));
  }, text);

/** Gives the path of a copy of the built command. */
export function withMadeUpHosts(command = COMMAND, change = (text) => text) {
  const copy = join(temporaryFolder(), "a command");
  cpSync(dirname(command), copy, { recursive: true });
  for (const name of readdirSync(copy).filter((each) => each.endsWith(".js"))) {
    writeFileSync(join(copy, name), change(madeUp(readFileSync(join(copy, name), "utf8"))));
  }
  return join(copy, "quota-watch.js");
}

/** The built command with made-up hosts, a data folder for each test, and the simulators as its upstream. */
export function useCommand() {
  const world = {
    sandbox: undefined,
    data: "",
    command: "",
    start: (args, env?) => runCommand([args[0], "--data", world.data, ...args.slice(1)], env, world.command),
    ask: (...args) => world.start(args).ended,
    startRun(command, { options = [], env = {}, upstreams = world.sandbox.origins } = {}) {
      const sentTo = Object.entries(upstreams).flatMap((upstream) => ["--upstream", upstream.join("=")]);
      return world.start(["run", "--port", "0", ...sentTo, ...options, "--", ...command], env);
    },
    run: (command, how?) => world.startRun(command, how).ended,
    status: async () => JSON.parse((await world.ask("status", "--json")).stdout),
    relayPid: () => JSON.parse(readFileSync(join(world.data, "running.json"), "utf8")).pid,
    /** Gives the path of a new file. */
    file(name, text) {
      const path = join(temporaryFolder(), name);
      writeFileSync(path, text);
      return path;
    },
    async expectBooks(...accounts) {
      const shown = (await world.status()).accounts;
      for (const { key, books } of accounts) {
        expect(books.calls).toBeGreaterThan(0);
        expect(shown.find(({ keyHints }) => keyHints.includes(key.slice(-4)))).toMatchObject({
          calls: books.calls,
          unpricedCalls: 0,
          spent: { reported: books.spent, estimated: 0, elsewhere: 0 },
        });
      }
    },
  };
  beforeAll(async () => {
    world.sandbox = await startSandbox();
  });
  afterEach(cleanUp);
  afterAll(() => world.sandbox.close());
  beforeEach(() => {
    world.command = withMadeUpHosts();
    world.data = join(temporaryFolder(), "data");
    world.sandbox.reset();
    cleanUps.push(() => world.ask("stop"));
  });
  return world;
}

/** For an import in a script outside the project. */
export const library = (name) => JSON.stringify(import.meta.resolve(name));

/** A request for the made-up host, as JSON. */
export const asJson = (request) => madeUp(JSON.stringify(request));

export const curl = ({ url, headers, body }) => [
  ...["curl", "--silent", "--show-error", ...(body ? ["--data", body] : []), madeUp(url)],
  ...Object.entries(headers).flatMap((header) => ["--header", header.join(": ")]),
];

/** A Node command that sends the requests in turn. */
export const fetching = (...requests) => [
  process.execPath,
  "--input-type=module",
  "--eval",
  `for (const request of ${asJson(requests)}) await (await fetch(request.url, request)).text();`,
];

/** That job, with a pause after each call. A relay then tells its team of each call's end by itself. */
export const pausing = (job, ms) =>
  job.map((part) => part.replace(".text()", `.text().then(() => new Promise((go) => setTimeout(go, ${ms})))`));
