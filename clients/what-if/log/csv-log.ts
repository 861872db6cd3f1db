import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { findHeader } from './csv-header.ts';
import { type CsvOptions, RowReader } from './csv-row.ts';
import { lineError, maxRecordLength } from './line-error.ts';
import type { QueryLog } from './query-log.ts';

type Row = { line: number; cells: string[] };

/** So many rows are held back, since any of them may show how the file writes dates and numbers. */
const rowsToStudy = 20_000;

/** Reads a table, given as its opening, which must hold the header, and the rest. */
export async function readCsv(
  opening: string,
  rest: AsyncIterable<string>,
  log: QueryLog,
  options: CsvOptions,
): Promise<void> {
  const header = findHeader(opening);
  const reader = new RowReader(header, options);
  let studied: Row[] | undefined = [];
  let nextLine = header.line;

  function add({ line, cells }: Row): void {
    try {
      log.add(reader.read(cells));
    } catch (error) {
      throw lineError(line, error);
    }
  }

  function endStudy(): void {
    for (const row of studied ?? []) add(row);
    studied = undefined;
  }

  function take(cells: string[]): void {
    const row = { line: nextLine, cells };
    nextLine += 1 + lineBreaksIn(cells);
    if (!reader.isQuery(cells)) return;
    if (studied) {
      reader.study(cells);
      if (studied.push(row) === rowsToStudy) endStudy();
    } else add(row);
  }

  const parser = parse({
    delimiter: header.delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    ltrim: true,
    max_record_size: maxRecordLength,
  });
  parser.on('data', (cells: string[]) => {
    try {
      if (!parser.destroyed) take(cells);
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
  endStudy();
  for (const remark of reader.remarks()) log.remarks.add(remark);
}

function lineBreaksIn(cells: string[]): number {
  return cells.reduce((count, cell) => count + (cell.match(/\r\n?|\n/g)?.length ?? 0), 0);
}
