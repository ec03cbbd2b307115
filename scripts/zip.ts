import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { Zip, type ZipInputFile } from "fflate";

/** A zip's times are local, so this one is too: the bytes are then the same in every time zone. */
const FIXED_TIME = new Date(2000, 0, 1, 12);

const DEFLATE = 8;

/** The same files give the same bytes, whenever and wherever they are zipped. Zopfli makes them 6% fewer. */
export async function zipFiles(folder: string, paths: string[]): Promise<Buffer> {
  // Only here, since loading it takes over the process's error handlers.
  const { deflateAsync } = await import("@gfx/zopfli");
  const parts: Uint8Array[] = [];
  const zip = new Zip((_, part) => parts.push(part));
  for (const filename of paths.map((path) => path.replaceAll("\\", "/")).sort()) {
    const bytes = readFileSync(join(folder, filename));
    const file: ZipInputFile = {
      filename,
      size: bytes.length,
      crc: crc32(bytes),
      compression: DEFLATE,
      mtime: FIXED_TIME,
    };
    zip.add(file);
    file.ondata?.(null, new Uint8Array(await deflateAsync(bytes, { numiterations: 60 })), true);
  }
  zip.end();
  return Buffer.concat(parts);
}

export const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => statSync(join(folder, path)).isFile());

export const zipFolder = (folder: string) => zipFiles(folder, filesIn(folder));
