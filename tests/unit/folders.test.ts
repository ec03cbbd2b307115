import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const ROOT = new URL("../../", import.meta.url);
/** Each may import only those before it. The rest of `src` may import them all. */
const LAYERS = ["utilities", "providers", "engine", "metering", "formats"];

const imports = readdirSync(new URL("src", ROOT), { recursive: true })
  .map((name) => `src/${name.replaceAll("\\", "/")}`)
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(new URL(file, ROOT), "utf8").matchAll(/(?:from |import |import\()"(\.[^"]*)"/g)].map(
      ([, path]) => ({
        file,
        imported: posix.join(posix.dirname(file), path),
        from: posix.dirname(file).split("/"),
        to: posix.dirname(posix.join(posix.dirname(file), path)).split("/"),
      }),
    ),
  );

/** The joins that lie on a circle. */
function circularOf(joins) {
  const reachedFrom = (start) => {
    const reached = new Set([start]);
    const next = (place) => joins.filter(([from]) => from === place).map(([, to]) => to);
    for (const place of reached) for (const to of next(place)) reached.add(to);
    return reached;
  };
  const reach = new Map([...new Set(joins.map(([, to]) => to))].map((place) => [place, reachedFrom(place)]));
  return [...new Set(joins.filter(([from, to]) => reach.get(to).has(from)).map((ends) => ends.join(" → ")))];
}

test("a circle is found however long it is, and only a circle", () => {
  const joins = ["ab", "bc", "ca", "cd", "ad"].map((ends) => [...ends]);
  expect(circularOf(joins)).toEqual(["a → b", "b → c", "c → a"]);
});

test("no files import each other in a circle, not even for types", () => {
  const joins = imports.map(({ file, imported }) => [file.replace(/\.tsx?$/, ""), imported]);
  expect(joins).toContainEqual(["src/engine/engine", "src/engine/changes/restore"]);
  expect(circularOf(joins)).toEqual([]);
});

test("no two folders import each other, at any depth", () => {
  // Each import joins the two folders at which its ends part. Files directly in a folder count as that folder.
  const joins = imports.flatMap(({ from, to }) => {
    const depth = [...from, ""].findIndex((name, index) => name !== to[index]) + 1;
    const ends = [from, to].map((path) => path.slice(0, depth).join("/"));
    return ends[0] === ends[1] ? [] : [ends];
  });
  expect(joins.length).toBeGreaterThan(100);
  expect(circularOf(joins)).toEqual([]);
});

test("imports point one way", () => {
  const layerOf = ([, name]) => (LAYERS.includes(name) ? LAYERS.indexOf(name) : LAYERS.length);
  const isAgainst = ({ from, to }) =>
    layerOf(to) > layerOf(from) || (to[1] === "ui" && from[1] !== "ui") || (to[0] !== "src" && to[0] !== ".");
  expect(imports.filter(isAgainst).map(({ file }) => file)).toEqual([]);
});
