export type CsvCell = string | number | null | undefined;

const BYTE_ORDER_MARK = "\uFEFF";

/** A spreadsheet would run it as a formula, or turn it into a number or a date and lose its spelling. */
const wouldNotStayText = (text: string) => /^\s*[=+\-@＝＋－＠]|^[\t\r\n]|^(?=[\d.,/eE -]{1,9}$)\d|^\d+$/.test(text);

function formatCell(cell: CsvCell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = wouldNotStayText(cell) ? `'${cell}` : cell;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The byte order mark is what makes Excel read the file as UTF-8. */
export function toCsv(header: readonly string[], rows: Iterable<readonly CsvCell[]>): string {
  const lines = [header.join(",")];
  for (const row of rows) lines.push(row.map(formatCell).join(","));
  return `${BYTE_ORDER_MARK}${lines.join("\r\n")}\r\n`;
}
