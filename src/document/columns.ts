// Rows of cells as lines whose columns line up in a terminal.

import stringWidth from "fast-string-width";

export const COLUMN_GAP = "  ";

export function columnWidths(rows: string[][]): number[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, stringWidth(cell));
  }
  return widths;
}

export function alignColumns(rows: string[][]): string[] {
  const widths = columnWidths(rows);
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell));
  return rows.map((row) => row.map(pad).join(COLUMN_GAP).trimEnd());
}
