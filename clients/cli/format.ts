import { printable } from './terminal.ts';

type Cell = string | number | undefined;

const maxCellLength = 100;

/** Lines of aligned columns, each given by its heading and how to get its cell from a row. */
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

/** The start of a text that may be long, such as SQL. */
export function excerpt(text: string | undefined, length = maxCellLength): string | undefined {
  const line = text?.replace(/\s+/g, ' ').trim();
  return line && line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes}m${Math.floor(ms / 1000) % 60}s`;
  const hours = Math.floor(minutes / 60);
  return hours < 24 ? `${hours}h${minutes % 60}m` : `${Math.floor(hours / 24)}d${hours % 24}h`;
}

export function timeSince(timestamp: string): string {
  return duration(Math.max(0, Date.now() - Date.parse(timestamp)));
}

export function size(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Ends a text with a full stop, unless it has one. */
export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}
