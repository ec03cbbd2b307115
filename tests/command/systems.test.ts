import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
// Before any imitation, since it asks only once which system this is.
import "which";
import { cleanUp, cleanUps, temporaryFolder } from "./support/relay-process";

// Neither system is at hand, so each test imitates the one thing about it that matters.

const onLinux = describe.runIf(process.platform === "linux");
afterEach(cleanUp);

/** Modules that are imported after this take the machine for that system, with these of Node's functions changed. */
function imitate(platform, changes = {}) {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: platform });
  vi.resetModules();
  for (const [name, change] of Object.entries(changes)) {
    vi.doMock(name, async (original) => ({ ...(await original()), ...change(await original()) }));
    cleanUps.push(() => vi.doUnmock(name));
  }
  cleanUps.push(() => Object.defineProperty(process, "platform", { value: real }));
}

onLinux("on Windows", () => {
  /** As `process.env` is there. */
  const ignoringCase = (env) =>
    new Proxy(Object.fromEntries(Object.entries(env).map(([name, value]) => [name.toUpperCase(), value])), {
      get: (all, name) => all[name.toUpperCase()],
      set: (all, name, value) => Reflect.set(all, name.toUpperCase(), value),
      deleteProperty: (all, name) => Reflect.deleteProperty(all, name.toUpperCase()),
    });

  test.each(["HTTPS_PROXY", "https_proxy", "All_Proxy"])("the glue gives back a proxy in %s", async (name) => {
    imitate("win32");
    const { commandEnvironment, usersOwn } = await import("../../src/command/cli/run/environment");
    const { hideSwaps } = await import("../../src/command/glue/variables");
    const run = { proxyUrl: "http://run:a@127.0.0.1:1", origins: ["https://api.serpex.test"] };
    const own = usersOwn({ [name]: "http://proxy.test", TF_VAR_name: "kept" });
    const given = commandEnvironment(own, run, "", { own: {}, bare: {} }, undefined);
    expect(given).toMatchObject({ HTTPS_PROXY: run.proxyUrl, TF_VAR_name: "kept" });
    const env = ignoringCase(given);
    hideSwaps(env);
    expect([env[name], env.NO_PROXY]).toEqual(["http://proxy.test", "api.serpex.test"]);
  });

  test("one folder has one lock, in whatever case its path is typed", async () => {
    const native = (path) => path.toLowerCase();
    imitate("win32", { "node:fs": () => ({ realpathSync: Object.assign((path) => path, { native }) }) });
    const { claimFolder } = await import("../../src/command/relay/data-folder/folder-lock");
    // A pipe's name is a file's here.
    const [before, folder] = [process.cwd(), temporaryFolder()];
    process.chdir(folder);
    cleanUps.push(() => process.chdir(before));
    const { lock } = await claimFolder(join(folder, "Data"));
    cleanUps.push(lock.release);
    lock.announceRelay(() => {});
    expect(Object.keys(await claimFolder(join(folder, "data")))).toEqual(["holder"]);
  });

  test("a program that no search of the PATH finds, as a Store alias, keeps its status of 1", async () => {
    imitate("win32", { which: () => ({ default: { sync: () => null } }) });
    const { runChild } = await import("../../src/command/cli/run/child");
    expect(await runChild(["false"], process.env)).toEqual({ status: 1 });
    expect(await runChild(["no-such-program"], process.env)).toMatchObject({ status: 127 });
  });

  test("curl is given the run's certificates in its settings, beside the user's own", async () => {
    imitate("win32");
    const { writeTrust } = await import("../../src/command/cli/run/trust");
    const [USERPROFILE, folder] = [temporaryFolder(), join(temporaryFolder(), "é \\ folder")];
    mkdirSync(folder);
    writeFileSync(join(USERPROFILE, "_curlrc"), 'user-agent = "mine"');
    const { CURL_HOME, CURL_CA_BUNDLE } = writeTrust({ USERPROFILE }, undefined, "OURS", folder).own;
    const taken = execFileSync("curl", ["--libcurl", "-", "file:///dev/null"], { env: { CURL_HOME }, stdio: "pipe" });
    expect(String(taken)).toMatch(/USERAGENT, "mine".*CAINFO, ".*folder\/0\.pem"/s);
    expect(readFileSync(CURL_CA_BUNDLE, "utf8")).toContain("OURS");
  });

  test("a console is written to as text", async () => {
    imitate("win32", { "node:tty": () => ({ isatty: () => true }) });
    const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    cleanUps.push(() => write.mockRestore());
    (await import("../../src/command/cli/run/say")).say("Serpex …8f3a");
    expect(write.mock.calls).toEqual([["quota-watch: Serpex …8f3a\n"]]);
  });
});

onLinux("on macOS", () => {
  test("a job keeps the variables that the system's shell is not given", async () => {
    const dropping = (file, args, { env, ...options }) =>
      spawn(file, args, { ...options, env: file === "/bin/sh" ? { ...env, DYLD_LIBRARY_PATH: undefined } : env });
    imitate("darwin", { "node:tty": () => ({ isatty: () => false }), "cross-spawn": () => ({ default: dropping }) });
    const { runChild } = await import("../../src/command/cli/run/child");
    const check = `process.exit(process.env.DYLD_LIBRARY_PATH === "/it's $here" ? 7 : 1)`;
    expect(await runChild([process.execPath, "-e", check], { DYLD_LIBRARY_PATH: "/it's $here" })).toEqual({
      status: 7,
    });
  });

  test.each([
    ["the system's shell alone", "/bin/", undefined],
    ["Homebrew's bash", "/opt/homebrew/", "#!/opt/homebrew/bin/bash -p"],
  ])("with %s, no launcher drops those variables", async (_, shells, firstLine) => {
    const isThere = (path) => (/sh$/.test(path) ? path.startsWith(shells) : existsSync(path));
    imitate("darwin", { "node:fs": () => ({ existsSync: isThere }) });
    const { writeLaunchers } = await import("../../src/command/cli/run/launchers");
    const launchers = writeLaunchers(temporaryFolder(), process.env.PATH, []);
    expect(launchers && readFileSync(join(launchers.folder, "node"), "utf8").split("\n")[0]).toBe(firstLine);
  });

  test("a process that a job left behind is found with no /proc", async () => {
    const execFile = (file, _args, _options, done) => done(null, { stdout: `${file} RUN=left-behind` });
    imitate("darwin", { "node:child_process": () => ({ execFile }) });
    const { foundInEnvironments } = await import("../../src/command/relay/server/processes");
    expect([...(await foundInEnvironments(["ended", "left-behind"]))]).toEqual(["left-behind"]);
  });
});
