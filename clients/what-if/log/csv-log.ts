import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { AlignedTable } from './aligned-table.ts';
import { findHeader, type Header } from './csv-header.ts';
import { keyOf } from './layout.ts';
import { lineError, maxRecordLength } from './line-error.ts';
import { durationFields, timeFields } from './log-format.ts';
import type { QueryLog } from './query-log.ts';
import type { RowOptions } from './row-reader.ts';
import { TableReader } from './table-reader.ts';

/** What SQL clients print below a table. */
const footer = /^(\(\d+ rows?\)$|Time: \d|\d+ row(s|\(s\))? )/i;

/** Reads a table, given as its opening, which must hold the header, and the rest. */
export async function readCsv(
  opening: string,
  rest: AsyncIterable<string>,
  log: QueryLog,
  options: RowOptions,
): Promise<void> {
  const header = findHeader(opening, options.columns);
  const { delimiter, layout, isAligned } = header;
  // Only a spreadsheet groups digits with points, and it draws no table and parts no cells by commas.
  const prefersPoint = delimiter === ',' || isAligned;
  const table = new TableReader(log, { ...options, prefersPoint }, () => layout);
  const aligned = isAligned ? new AlignedTable(header.text, delimiter) : undefined;
  const isRow = rowChecker(header);
  let nextLine = header.line;

  function take(pieces: string[]): void {
    const line = nextLine;
    nextLine += 1 + lineBreaksIn(pieces);
    let cells: string[];
    try {
      cells = aligned?.cellsOf(pieces.join(' ')) ?? pieces;
      if (!isRow(cells)) return;
    } catch (error) {
      throw lineError(line, error);
    }
    table.add(line, cells);
  }

  const parser = parse({
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    max_record_size: maxRecordLength,
    // Of a drawn table, the parser only finds the lines.
    ...(isAligned
      ? { delimiter: '\0', quote: false }
      : { delimiter, relax_quotes: true, ltrim: true }),
  });
  parser.on('data', (pieces: string[]) => {
    try {
      if (!parser.destroyed) take(pieces);
    } catch (error) {
      parser.destroy(error as Error);
    }
  });
  parser.write(opening.slice(header.offset));
  await pipeline(rest, parser).catch((error) => {
    if (!(error instanceof CsvError)) throw error;
    throw lineError(
      nextLine,
      'a quote opens a cell here, and nothing closes it. Close or remove it.',
    );
  });
  table.end();
}

/** Passes over blank rows, footers and the header, which joined files repeat. Refuses a torn row. */
function rowChecker({ delimiter, layout: { headings, columns } }: Header) {
  const timings = [...timeFields, ...durationFields].flatMap((field) => columns[field] ?? []);
  const { index = 0, heading = '' } = timings[0] ?? {};
  // A row may leave off empty cells at its end, but not those that give its times.
  const leastCells = 1 + Math.max(...timings.map((column) => column.index));
  const width = headings.length;
  const isFilled = (cell: string) => cell.trim() !== '';

  return (cells: string[]): boolean => {
    if (cells.length === 1 && footer.test(cells.join().trim())) return false;
    const time = cells[index] ?? '';
    if (!/^\s*\d/.test(time) && (keyOf(time) === keyOf(heading) || !cells.some(isFilled))) {
      return false;
    }
    if (cells.length > width && cells.slice(width).some(isFilled)) {
      const cause = `it has ${cells.length} cells, and the header has ${width}`;
      throw new Error(`${cause}. Put quotes around a cell that holds "${delimiter}".`);
    }
    if (cells.length >= leastCells) return true;
    throw new Error(
      `it has only ${cells.length} of the header's ${width} cells. Mend or remove it.`,
    );
  };
}

function lineBreaksIn(cells: string[]): number {
  return cells.reduce((count, cell) => count + (cell.match(/\r\n?|\n/g)?.length ?? 0), 0);
}
