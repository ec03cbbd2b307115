import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { JSONParser } from "@streamparser/json";
import * as v from "valibot";
import { LineFile } from "../src/command/relay/data-folder/line-file";
import { SqliteStorage } from "../src/command/relay/figures/sqlite-storage";
import { FieldReader } from "../src/command/relay/server/field-reader";
import { readFields } from "../src/core/providers/fields";
import { CallSchema } from "../src/core/records/call";
import { sparseReader } from "../src/core/records/sparse";
import { readText } from "../src/extension/capture/page/read-body";
import { finished, paid, SERPEX } from "../tests/core/support/host";
import { bodyOf, SIZES } from "./replies";
import { interleave, median, type Row, spread } from "./rows";

const ROUNDS = 15;
const CHUNK_BYTES = 64 * 1024;
const WRITES = 1_000;
const CHECKED_CALLS = 10_000;
const FIELDS = ["credits_used", "credits_remaining"];
/** Code of our own must be this many times as quick as what it stands in for. */
const WORTH_KEEPING = 2;

const timed = (work: () => unknown) => async () => {
  const start = performance.now();
  await work();
  return performance.now() - start;
};

async function compare(measure: string, ours: () => unknown, peerName: string, peer: () => unknown): Promise<Row> {
  const ms = await interleave(ROUNDS, { ours: timed(ours), peer: timed(peer) });
  const met = median(ms.ours) * WORTH_KEEPING <= median(ms.peer);
  return { measure, ours: spread(ms.ours), beside: `${peerName}: ${spread(ms.peer)}`, target: "half", met };
}

function pour(body: Buffer, reader: { write(chunk: Buffer): void }): void {
  for (let at = 0; at < body.length; at += CHUNK_BYTES) reader.write(body.subarray(at, at + CHUNK_BYTES));
}

async function compareWrites(): Promise<Row> {
  const folder = mkdtempSync(join(tmpdir(), "quota-watch-bench-"));
  const lines = new LineFile(join(folder, "holds.jsonl"));
  const database = new SqliteStorage(join(folder, "holds.db"));
  const holds = Array.from({ length: WRITES }, () => ({ id: crypto.randomUUID(), provider: "serpex", credits: 1 }));
  const appendEach = () => {
    for (const hold of holds) lines.write(hold, () => [hold]);
  };
  const commitEach = async () => {
    for (const hold of holds) await database.write(new Map([["aside", new Map([[hold.id, hold]])]]));
  };
  const row = await compare(`${WRITES} holds, each put on disk alone`, appendEach, "SQLite", commitEach);
  rmSync(folder, { recursive: true });
  return row;
}

function compareChecks(): Promise<Row> {
  const made = Array.from({ length: CHECKED_CALLS }, () => finished(SERPEX, paid(SERPEX, 1)));
  const calls: unknown[] = JSON.parse(JSON.stringify(made));
  const read = sparseReader(CallSchema);
  const parseEach = () => calls.map((call) => v.parse(CallSchema, call));
  return compare(`${CHECKED_CALLS} calls checked`, () => calls.map(read), "valibot", parseEach);
}

/** The readers of partial JSON and of calls, and the line files, each beside the library that could replace it. */
export async function benchOwnPlumbing(): Promise<Row[]> {
  const body = bodyOf(SIZES["5 MB"]);
  const text = body.toString();
  const paths = FIELDS.map((name) => `$.${name}`);
  const streamingParser = () => Object.assign(new JSONParser({ paths, keepStack: false }), { onValue() {} });
  return [
    await compare(
      "the page's reader, 5 MB",
      () => readText(text, { fields: FIELDS, needed: FIELDS }),
      "JSON.parse",
      () => readFields(text, FIELDS),
    ),
    await compare(
      "the relay's reader, 5 MB",
      () => pour(body, new FieldReader(FIELDS)),
      "@streamparser/json",
      () => pour(body, streamingParser()),
    ),
    await compareChecks(),
    await compareWrites(),
  ];
}
