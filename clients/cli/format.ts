import { printable } from './terminal.ts';

export { excerpt } from '../../shared/core/excerpt.ts';
export { duration, size, timeSince } from '../../shared/core/quantities.ts';

type Cell = string | number | undefined;

/**
 * Lines of aligned columns. Each column is a heading, and a function that gives a row's cell.
 *
 * Widths count UTF-16 units, so wide characters shift a row: `string-width` takes 30 ms to import.
 */
export function table<Row>(rows: Row[], columns: Record<string, (row: Row) => Cell>): string[] {
  const cellsOf = (row: Row) => Object.values(columns).map((cell) => cellText(cell(row)));
  const headings = Object.keys(columns);
  const lines = [headings, ...rows.map(cellsOf)];
  const widths = headings.map((_, column) =>
    lines.reduce((width, cells) => Math.max(width, cells[column]?.length ?? 0), 0),
  );
  return lines.map((cells) => cells.map((cell, i) => cell.padEnd(widths[i] ?? 0)).join('  '));
}

function cellText(cell: Cell): string {
  return printable(String(cell ?? '')) || '-';
}

/** Ends a text with a full stop, unless it has one. */
export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
