import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { nameOf } from "../../src/command/cli/run/job-name";
import { cleanUp, temporaryFolder } from "./support/relay-process";

beforeAll(() => {
  const [before, folder] = [process.cwd(), join(temporaryFolder(), "shop")];
  for (const name of ["job.py", "secret.py", "setup.cjs", "job.js", "main.py", "prices/main.py", "dist/index.js"]) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), "");
  }
  writeFileSync(join(folder, "package.json"), '{ "scripts": { "nightly": "" } }');
  process.chdir(folder);
  return () => process.chdir(before);
});
afterAll(cleanUp);

test.each([
  ["/usr/bin/python3 -u job.py sk_key", "job.py"],
  ["python3 -W ignore job.py", "job.py"],
  ["python3 -m pkg.crawl sk_key", "pkg.crawl"],
  ["python3 -um pkg", "pkg"],
  ["timeout 60 job.py", "job.py"],
  ["timeout --signal INT 60 python3 -m pkg", "pkg"],
  ["env KEY=sk_key nice -n 5 python3 job.py", "job.py"],
  ["uv run job.py", "job.py"],
  ["uv run --with httpx python job.py", "job.py"],
  ["node --require ./setup.cjs job.js", "job.js"],
  ["python3 main.py", "shop/main.py"],
  ["python3 prices/main.py", "prices/main.py"],
  ["node dist/index.js", "shop/index.js"],
  ["npm run nightly", "shop:nightly"],
  ["npm run sk_key", "npm"],
  ["python3 -c code secret.py", "python3"],
  ["python3 missing.py secret.py", "python3"],
  ["node -e secret.js", "node"],
  ["timeout 60 sh -c secret.py", "sh"],
  ["timeout 60 sk_key", "timeout"],
  ["curl secret.py", "curl"],
])("%s is named %s", (command, name) => expect(nameOf(command.split(" "))).toBe(name));
