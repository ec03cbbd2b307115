import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";

const ROOT = new URL("../", import.meta.url);
/** Within `core`, each may import only those before it. */
const LAYERS = [
  "utilities",
  "providers",
  "records",
  "earlier-releases",
  "figures",
  "words",
  "engine",
  "metering",
  "formats",
  "insights",
];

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
  expect(joins).toContainEqual(["src/core/engine/engine", "src/core/engine/changes/restore"]);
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

const filesWhere = (test) => imports.filter(test).map(({ file, imported }) => `${file} → ${imported}`);

test("the extension and the command import the core, and never each other", () => {
  expect(readdirSync(new URL("src", ROOT)).sort()).toEqual(["command", "core", "extension"]);
  const isAllowed = ({ from, to }) => to[0] === "src" && [from[1], "core"].includes(to[1]);
  expect(filesWhere((each) => !isAllowed(each) && each.imported !== "package.json")).toEqual([]);
});

test("within the core, imports point one way", () => {
  const layerOf = (path) => LAYERS.indexOf(path.split("/")[2]);
  const isAgainst = ({ file, imported }) => layerOf(file) < 0 || layerOf(imported) > layerOf(file);
  expect(filesWhere((each) => each.from[1] === "core" && isAgainst(each))).toEqual([]);
});

test("only the pages import the pages' code", () => {
  expect(filesWhere(({ from, to }) => to[2] === "ui" && from[2] !== "ui")).toEqual([]);
});
