import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { findHeader } from './csv-header.ts';
import { type CsvOptions, RowReader } from './csv-row.ts';
import { lineError, maxRecordLength } from './line-error.ts';
import type { QueryLog } from './query-log.ts';

type Row = { line: number; cells: string[] };

/** One of these first rows may settle how the file writes its dates and numbers. */
const rowsToStudy = 20_000;

/** Reads a table with a header, which must lie in the opening of the text. */
export async function readCsv(
  opening: string,
  text: AsyncIterable<string>,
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
  await pipeline(skip(text, header.offset), parser).catch((error) => {
    if (!(error instanceof CsvError)) throw error;
    throw lineError(
      nextLine,
      'a quote opens a cell here, and nothing closes it. Close or remove it.',
    );
  });
  endStudy();
  for (const remark of reader.remarks()) log.remarks.add(remark);
}

async function* skip(text: AsyncIterable<string>, count: number): AsyncGenerator<string> {
  let left = count;
  for await (const chunk of text) {
    if (chunk.length > left) yield chunk.slice(left);
    left = Math.max(left - chunk.length, 0);
  }
}

function lineBreaksIn(cells: string[]): number {
  return cells.reduce((count, cell) => count + (cell.match(/\r\n?|\n/g)?.length ?? 0), 0);
}
