import { groupBy, roundCredits, sum } from "../../../core/utilities/lists";
import { capitalized, formatCents, formatCredits, formatWait, plural } from "../../../core/words/units";
import { localTime } from "../common/lines";
import { tableLines } from "../common/table";
import type { Row } from "./rows";

const BAR_WIDTH = 20;
const HALF_CENT = 0.005;

type Column = { title: string; cell(row: Row): string; isText?: true };
type NameOf = (provider: string) => string;

const creditsIn = (rows: Row[]) => roundCredits(sum(rows, ({ credits }) => credits));
const lacksCredits = (rows: Row[]) => rows.some(({ unpriced, maybeShared }) => unpriced + maybeShared > 0);
const atLeast = (isLowerBound: boolean) => (isLowerBound ? "at least " : "");
const hasPrice = ({ usd }: Row) => usd !== null;

/** `leftOut` has the providers that spent credits, and have no price. */
export function costOf(rows: Row[]): { usd: number | null; leftOut: string[] } {
  const priced = rows.filter(hasPrice);
  const unpriced = rows.filter(
    (row) => row.credits + row.unpriced > 0 && !priced.some(({ provider }) => provider === row.provider),
  );
  return {
    usd: priced.length > 0 ? roundCredits(sum(priced, ({ usd }) => usd ?? 0)) : null,
    leftOut: [...new Set(unpriced.flatMap(({ provider }) => provider ?? []))],
  };
}

function describeCost(rows: Row[]): string {
  if (!rows.some(hasPrice)) return "";
  const usd = sum(rows, (row) => row.usd ?? 0);
  const isLowerBound = lacksCredits(rows) || rows.some((row) => row.usdPartial || (!hasPrice(row) && row.credits > 0));
  if (!isLowerBound && usd > 0 && usd < HALF_CENT) return "<$0.01";
  return atLeast(isLowerBound) + formatCents(usd);
}

const nameColumn = (by: string): Column => ({
  title: capitalized(by),
  cell: ({ name }) => name.replace(/\p{C}/gu, ""),
  isText: true,
});

const RUN_COLUMNS: Column[] = [
  { title: "Started", cell: ({ startedAt }) => (startedAt ? localTime(Date.parse(startedAt)) : ""), isText: true },
  { title: "Length", cell: ({ seconds }) => (typeof seconds === "number" ? formatWait(seconds * 1_000) : "") },
  { title: "Exit", cell: ({ exitStatus }) => String(exitStatus ?? "") },
];

const REFUSED_COLUMN: Column = {
  title: "Refused",
  cell: ({ refused }) => (typeof refused === "number" ? formatCredits(refused) : ""),
};

function shareColumns(total: number): Column[] {
  const shareOf = ({ credits }: Row) => (total > 0 ? credits / total : 0);
  const percent = (share: number) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`);
  return [
    { title: "Share", cell: (row) => percent(shareOf(row)) },
    { title: "", cell: (row) => "█".repeat(Math.ceil(shareOf(row) * BAR_WIDTH)), isText: true },
  ];
}

function tableOf(title: string, columns: Column[], rows: Row[]): string {
  const cells = [columns.map((column) => column.title), ...rows.map((row) => columns.map(({ cell }) => cell(row)))];
  const numbers = columns.flatMap(({ isText }, index) => (isText ? [] : index));
  return [title, ...tableLines(cells, numbers)].join("\n");
}

/** Each provider has a table of its own, since their credits are different units. */
function providerTable(by: string, name: string, rows: Row[]): string {
  const total = creditsIn(rows);
  const cost = describeCost(rows);
  const columns: Column[] = [
    nameColumn(by),
    ...(by === "run" ? RUN_COLUMNS : []),
    { title: "Calls", cell: ({ calls }) => formatCredits(calls) },
    ...(by === "run" ? [REFUSED_COLUMN] : []),
    { title: "Throttles", cell: ({ throttles }) => formatCredits(throttles) },
    { title: "Credits", cell: (row) => atLeast(lacksCredits([row])) + formatCredits(row.credits) },
    ...(cost ? [{ title: "Cost", cell: (row: Row) => describeCost([row]) }] : []),
    ...shareColumns(total),
  ];
  const calls = sum(rows, (row) => row.calls);
  const spent = `${atLeast(lacksCredits(rows))}${plural(total, "credit")} in ${plural(calls, "call")}`;
  return tableOf(`${name}: ${spent}${cost && `, for ${cost}`}`, columns, rows);
}

/** Money adds up across providers, so a script that uses several has one cost. */
function totalTable(by: string, rows: Row[], nameOf: NameOf): string[] {
  const { usd, leftOut } = costOf(rows);
  if (usd === null) return [];
  const counted = rows.filter(({ provider }) => provider !== null && !leftOut.includes(provider));
  const lacks = `${leftOut.length === 1 ? "has" : "have"} no price`;
  const without = leftOut.length > 0 ? `, without ${leftOut.map(nameOf).join(", ")}, which ${lacks}` : "";
  const title = `Total: ${describeCost(counted)}${without}`;
  const byName = [...groupBy(counted, ({ name }) => name)];
  const spansProviders = byName.some(([, own]) => own.length > 1);
  if (by !== "script" || !spansProviders) return [title];
  const costliestFirst = byName.sort(([, a], [, b]) => (costOf(b).usd ?? 0) - (costOf(a).usd ?? 0));
  const cells = costliestFirst.map(([, own]) => [nameColumn(by).cell(own[0]), describeCost(own)]);
  return [[title, ...tableLines([[capitalized(by), "Cost"], ...cells], [1])].join("\n")];
}

export function reportTables(by: string, rows: Row[], nameOf: NameOf): string[] {
  const byProvider = groupBy(rows, ({ provider }) => provider);
  const withNoCall = byProvider.get(null);
  return [
    ...[...byProvider].flatMap(([provider, own]) =>
      provider === null ? [] : providerTable(by, nameOf(provider), own),
    ),
    ...(withNoCall ? [tableOf("No call was seen in these runs", [nameColumn(by), ...RUN_COLUMNS], withNoCall)] : []),
    ...totalTable(by, rows, nameOf),
  ];
}
