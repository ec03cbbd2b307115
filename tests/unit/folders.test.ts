import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const ROOT = new URL("../../", import.meta.url);
/** Each may import only those before it. The rest of `src` may import them all. */
const LAYERS = ["basics", "providers", "engine", "protocol"];

const imports = readdirSync(new URL("src", ROOT), { recursive: true })
  .map((name) => `src/${name.replaceAll("\\", "/")}`)
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(new URL(file, ROOT), "utf8").matchAll(/(?:from |import |import\()"(\.[^"]*)"/g)].map(
      ([, path]) => ({
        file,
        from: posix.dirname(file).split("/"),
        to: posix.dirname(posix.join(posix.dirname(file), path)).split("/"),
      }),
    ),
  );

test("no two folders import each other, at any depth", () => {
  // Each import joins the two folders at which its ends part. Files directly in a folder count as that folder.
  const joins = imports.flatMap(({ from, to }) => {
    const depth = [...from, ""].findIndex((name, index) => name !== to[index]) + 1;
    const ends = [from, to].map((path) => path.slice(0, depth).join("/"));
    return ends[0] === ends[1] ? [] : [ends];
  });
  expect(joins.length).toBeGreaterThan(100);
  const reachedFrom = (start) => {
    const reached = new Set([start]);
    const next = (folder) => joins.filter(([from]) => from === folder).map(([, to]) => to);
    for (const folder of reached) for (const to of next(folder)) reached.add(to);
    return reached;
  };
  const circular = joins.filter(([from, to]) => reachedFrom(to).has(from)).map((ends) => ends.join(" → "));
  expect([...new Set(circular)]).toEqual([]);
});

test("imports point one way", () => {
  const layerOf = ([, name]) => (LAYERS.includes(name) ? LAYERS.indexOf(name) : LAYERS.length);
  const isAgainst = ({ from, to }) =>
    layerOf(to) > layerOf(from) || (to[1] === "ui" && from[1] !== "ui") || (to[0] !== "src" && to[0] !== ".");
  expect(imports.filter(isAgainst).map(({ file }) => file)).toEqual([]);
});
