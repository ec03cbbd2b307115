import { KEPT_DAYS } from "../engine/derive/totals";
import { toCsv } from "../formats/csv";
import { historyStart, parseDate } from "../insights/range";
import { didYouMean } from "../relay/control/did-you-mean";
import { groupBy, lowest, sum } from "../utilities/lists";
import { HOUR_MS, localDate, localDayStart, quarterStart, toIso, utcDayOf } from "../utilities/time";
import { capitalized, formatCredits, formatWait, plural } from "../utilities/words";
import { type Given, Misuse, readDataFolder } from "./arguments/options";
import { readFigures } from "./figures";
import { sharingLines } from "./lines";
import { creditsIn, GROUPINGS, type Row } from "./report-rows";
import { tableLines } from "./table";

const BAR_WIDTH = 20;
const RUNS_KEPT_DAYS = 30;

type By = keyof typeof GROUPINGS;

function readBy(given = "script"): By {
  const by = given.toLowerCase();
  const names = Object.keys(GROUPINGS);
  if (names.includes(by)) return by as By;
  throw new Misuse(`--by takes one of: ${names.join(", ")}.${didYouMean(by, names)}`);
}

/** Days are local and count today, as on the dashboard. Totals are kept by the quarter hour. */
function readSince(given: string, now: number): number {
  const [, count, unit = ""] = /^(\d+)\s*(d|days?|h|hours?)$/i.exec(given.trim()) ?? [];
  const isInDays = unit.toLowerCase().startsWith("d");
  const counted = isInDays ? localDayStart(now, 1 - Number(count)) : quarterStart(now - Number(count) * HOUR_MS);
  const from = Number(count) > 0 ? counted : parseDate(given.trim());
  if (from === undefined) throw new Misuse("--since takes days, hours or a date, as in 7d, 24h or 2027-01-31.");
  if (from > now) throw new Misuse("That day is still to come.");
  if (!(from >= historyStart(now))) throw new Misuse(`History is kept for ${KEPT_DAYS} days.`);
  return from;
}

function localTime(at: number): string {
  const clock = new Date(at).toTimeString().slice(0, 5);
  return `${localDate(at)} ${clock}`;
}

function shareCells(credits: number, total: number): string[] {
  const share = total > 0 ? credits / total : 0;
  const percent = share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
  return [percent, "█".repeat(Math.ceil(share * BAR_WIDTH))];
}

function runCells({ startedAt = "", seconds, exitStatus }: Row): string[] {
  return [
    localTime(Date.parse(startedAt)),
    typeof seconds === "number" ? formatWait(seconds * 1_000) : "",
    String(exitStatus ?? ""),
  ];
}

/** Each provider has a table of its own, since their credits are different units. */
function providerTable(by: By, name: string, rows: Row[]): string {
  const total = creditsIn(rows);
  const atLeast = (some: Row[]) =>
    some.some(({ unpriced, maybeShared }) => unpriced + maybeShared > 0) ? "at least " : "";
  const ofRun = by === "run" ? ["Started", "Length", "Exit"] : [];
  const header = [capitalized(by), ...ofRun, "Calls", "Throttles", "Credits", "Share", ""];
  const cells = rows.map((row) => [
    row.name.replace(/\p{C}/gu, ""),
    ...(by === "run" ? runCells(row) : []),
    formatCredits(row.calls),
    formatCredits(row.throttles),
    atLeast([row]) + formatCredits(row.credits),
    ...shareCells(row.credits, total),
  ]);
  const firstNumber = by === "run" ? 2 : 1;
  const numbers = header.map((_, column) => column).slice(firstNumber, -1);
  const calls = sum(rows, (row) => row.calls);
  const title = `${name}: ${atLeast(rows)}${plural(total, "credit")} in ${plural(calls, "call")}`;
  return [title, ...tableLines([header, ...cells], numbers)].join("\n");
}

function csvOf(by: By, rows: Row[]): string {
  const columns = ["name", "provider", "calls", "credits", "throttles", "unpriced"] as const;
  const all =
    by === "run"
      ? ([...columns, "startedAt", "seconds", "exitStatus"] as const)
      : ([...columns, "maybeShared"] as const);
  return toCsv(
    all,
    rows.map((row) => all.map((column) => row[column])),
  );
}

export async function report(given: Given): Promise<void> {
  const { values } = given;
  if (values.json && values.csv) throw new Misuse("Give --json or --csv, and not both.");
  const by = readBy(values.by);
  const now = Date.now();
  const span = { from: readSince(values.since ?? "7d", now), to: localDayStart(now, 1) };
  const firstDay = utcDayOf(span.from);
  const { report: figures, history } = await readFigures(
    given,
    (relay) => relay.ask("history", firstDay),
    async (own) => ({ report: (await own.report()).report, history: await own.history(firstDay) }),
  );
  const all: Row[] = await GROUPINGS[by]({ folder: readDataFolder(values), report: figures, history, span });
  const rows = all.filter(({ calls, credits, maybeShared }) => calls + credits + maybeShared > 0);

  for (const { message } of figures.problems) console.error(`quota-watch: ${message}`);
  if (by === "run" && span.from < localDayStart(now, -RUNS_KEPT_DAYS)) {
    console.error(`quota-watch: Runs are kept for ${RUNS_KEPT_DAYS} days.`);
  }
  if (values.json) return console.log(JSON.stringify({ by, since: toIso(span.from), rows }, null, 2));
  if (values.csv) return void process.stdout.write(csvOf(by, rows));
  const nameOf = (provider: string) => figures.providers.find(({ id }) => id === provider)?.name ?? provider;
  const tables = [...groupBy(rows, ({ provider }) => provider)].map(([provider, own]) =>
    providerTable(by, nameOf(provider), own),
  );
  if (rows.some(({ maybeShared }) => maybeShared > 0)) tables.push(sharingLines(figures).join("\n"));
  if (rows.length === 0) return console.log(`No call has been seen since ${localTime(span.from)}.`);
  const countedSince = lowest(figures.accounts, (account) => Date.parse(account.countedSince));
  console.log([`Since ${localTime(Math.max(span.from, countedSince))}`, ...tables].join("\n\n"));
}
