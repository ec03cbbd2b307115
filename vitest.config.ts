import { configDefaults, defineConfig } from "vitest/config";

const MAIN_JOBS = ["main-jobs", "capture-counting", "ui-popup", "format-1"].map(
  (name) => `tests/extension/browser/${name}.test.ts`,
);

const SLOW_COMMAND_TESTS = [
  "figures",
  "other-apis",
  "caps",
  "housekeeping",
  "upgrade",
  "limits",
  "recipes/*",
  "team/team",
  "team/losses",
  "team/missed-calls",
  "team/servers",
  "team/traffic",
  "interleaved",
  "sequences",
  "one-figure",
  "stand-ins",
  "kinds-of-cap",
  "nothing-in-silence",
  "money",
].map((name) => `tests/command/${name}.test.ts`);

const IN_BROWSERS = ["tests/extension/browser/*.test.ts", "tests/release/*.test.ts"];
const CLIENTS = "tests/command/clients/*.test.ts";

const IN_NODE = {
  // Far from UTC, so that a date read as local time shows.
  env: { TZ: "Pacific/Auckland" },
  testTimeout: 60_000,
  // The default leaves a core free, which on a machine with two is half of it.
  maxWorkers: "100%",
};

const inBrowsers = (groupOrder: number) => ({
  fileParallelism: false,
  sequence: { groupOrder },
  testTimeout: 120_000,
  hookTimeout: 300_000,
  expect: { poll: { timeout: 15_000, interval: 100 } },
});

/** `npm test` runs the projects named `quick-`, and `npm run test:full` those named `full-` and then `clients`. */
export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "quick-node",
          include: ["tests/**/*.test.ts"],
          exclude: [...configDefaults.exclude, ...SLOW_COMMAND_TESTS, ...IN_BROWSERS, CLIENTS],
          ...IN_NODE,
        },
      },
      { test: { name: "quick-browser", include: MAIN_JOBS, ...inBrowsers(2) } },
      {
        test: {
          name: "full-lives",
          include: ["tests/simulation/*.test.ts"],
          ...IN_NODE,
          env: { ...IN_NODE.env, LIVES: process.env.LIVES ?? "1000" },
        },
      },
      {
        test: {
          name: "full-command",
          include: SLOW_COMMAND_TESTS,
          ...IN_NODE,
          fileParallelism: false,
          sequence: { groupOrder: 1 },
        },
      },
      { test: { name: "clients", include: [CLIENTS], ...IN_NODE, fileParallelism: false } },
      {
        test: {
          name: "full-browser",
          include: IN_BROWSERS,
          exclude: [...configDefaults.exclude, ...MAIN_JOBS],
          ...inBrowsers(3),
        },
      },
    ],
  },
});
