import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { zipSync } from "fflate";

/** A zip's times are local, so this one is too: the bytes are then the same in every time zone. */
const FIXED_TIME = new Date(2000, 0, 1, 12);

/** The same files give the same bytes, whenever and wherever they are zipped. */
export function zipFiles(folder: string, paths: string[]): Buffer {
  const names = paths.map((path) => path.replaceAll("\\", "/")).sort();
  const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name))]));
  return Buffer.from(zipSync(files, { level: 9, mtime: FIXED_TIME }));
}

export const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => statSync(join(folder, path)).isFile());

export const zipFolder = (folder: string) => zipFiles(folder, filesIn(folder));
