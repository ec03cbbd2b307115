import stringWidth from "string-width";
import { highest } from "../../../core/utilities/lists";

/** The first row is the header. The columns in `rightAligned` hold numbers. */
export function tableLines(rows: string[][], rightAligned: number[] = []): string[] {
  const measured = rows.map((row) => row.map((text) => ({ text, width: stringWidth(text) })));
  const widths = rows[0]?.map((_, column) => highest(measured, (row) => row[column]?.width)) ?? [];
  function padded({ text, width }: { text: string; width: number }, column: number): string {
    const space = " ".repeat((widths[column] ?? width) - width);
    return rightAligned.includes(column) ? space + text : text + space;
  }
  return measured.map((row) => row.map(padded).join("  ").trimEnd());
}
