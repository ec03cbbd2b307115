import { toCsv } from "../../../core/formats/csv";
import { pricesIn } from "../../../core/insights/prices";
import { lowest } from "../../../core/utilities/lists";
import { type Span, toIso, utcDayOf, utcMonthStart } from "../../../core/utilities/time";
import { providerNameIn } from "../../../core/words/account";
import { capitalized } from "../../../core/words/units";
import { didYouMean } from "../../relay/control/did-you-mean";
import { type Given, Misuse, readDataFolder } from "../arguments/options";
import { readFigures } from "../common/figures";
import { localTime, missedLines, sharingLines } from "../common/lines";
import { byDay, byDimension, byMachine, byMonth, type Row } from "./rows";
import { byRun } from "./run-rows";
import { readSpan } from "./span";
import { costOf, reportTables } from "./tables";

const GROUPINGS = {
  script: byDimension("site"),
  run: byRun,
  endpoint: byDimension("endpoint"),
  key: byDimension("key"),
  day: byDay,
  month: byMonth,
  machine: byMachine,
};
type By = keyof typeof GROUPINGS;

function readBy(given = "script"): By {
  const by = given.toLowerCase();
  const names = Object.keys(GROUPINGS);
  if (names.includes(by)) return by as By;
  throw new Misuse(`--by takes one of: ${names.join(", ")}.${didYouMean(by, names)}`);
}

function csvOf(by: By, rows: Row[]): string {
  const own = by === "run" ? (["startedAt", "seconds", "exitStatus", "refused"] as const) : (["maybeShared"] as const);
  const columns = ["name", "provider", "calls", "credits", "throttles", "unpriced", ...own, "usd"] as const;
  return toCsv(
    columns,
    rows.map((row) => columns.map((column) => row[column])),
  );
}

const describeSpan = ({ from, to }: Span, now: number) =>
  to > now ? `since ${localTime(from)}` : `from ${localTime(from)} to ${localTime(to)}`;

export async function report(given: Given): Promise<void> {
  const { values } = given;
  if (values.json && values.csv) throw new Misuse("Give --json or --csv, and not both.");
  const by = readBy(values.by);
  const now = Date.now();
  const span = readSpan(values, now, by === "month");
  // What a plan's credits cost depends on all of their month.
  const firstDay = utcDayOf(utcMonthStart(span.from));
  const read = await readFigures(
    given,
    async (relay) => ({ ...(await relay.ask("history", firstDay)), folder: readDataFolder(values) }),
    async (own) => ({ report: (await own.report()).report, history: await own.history(firstDay), folder: own.folder }),
  );
  const figures = read.report;
  const history = { ...read.history, gaps: figures.history.gaps };
  const source = { folder: read.folder, report: figures, history, prices: pricesIn(history), span };
  const rows = await GROUPINGS[by](source);

  const problems = [...figures.problems, ...missedLines(figures, span).map((message) => ({ message }))];
  for (const { message } of problems) console.error(`quota-watch: ${message}`);
  if (values.json) {
    const whole = { by, since: toIso(span.from), until: toIso(span.to), rows, total: costOf(rows), problems };
    return console.log(JSON.stringify(whole, null, 2));
  }
  if (values.csv) return void process.stdout.write(csvOf(by, rows));
  if (rows.length === 0) return console.log(`No call has been seen ${describeSpan(span, now)}.`);
  const tables = reportTables(by, rows, (provider) => providerNameIn(figures, provider));
  if (rows.some(({ maybeShared }) => maybeShared > 0)) tables.push(sharingLines(figures).join("\n"));
  const starts = [
    ...figures.accounts.map(({ countedSince }) => countedSince),
    ...rows.flatMap((row) => row.startedAt ?? []),
  ];
  const counted = { ...span, from: Math.max(span.from, lowest(starts, Date.parse)) };
  console.log([capitalized(describeSpan(counted, now)), ...tables].join("\n\n"));
}
