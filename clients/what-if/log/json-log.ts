import { excerpt } from '../../../shared/core/excerpt.ts';
import { parseLenient } from '../../../shared/core/json-numbers.ts';
import { formats } from './formats.ts';
import { fromHistory } from './history-record.ts';
import { JsonRecords } from './json-records.ts';
import { type ChosenColumns, type Layout, layoutOf } from './layout.ts';
import { lineError } from './line-error.ts';
import type { QueryLog } from './query-log.ts';
import type { RowOptions } from './row-reader.ts';
import { TableReader } from './table-reader.ts';

type JsonObject = Record<string, unknown>;

const maxHeadings = 1000;

/** Reads Sluice's own history, or any other records as the rows of a table. */
export async function readJson(text: AsyncIterable<string>, log: QueryLog, options: RowOptions) {
  const rows = new JsonRows(options.columns);
  const table = new TableReader(log, { ...options, prefersPoint: true }, () => rows.layout());

  function cellsOf(record: JsonObject): string[] | undefined {
    const isHistory = 'createdAt' in record && 'state' in record && !options.columns;
    // Athena's API and Trino's listener for Kafka each wrap a record.
    if (!isHistory) return rows.cellsOf(record.QueryExecution ?? record.eventPayload ?? record);
    for (const query of fromHistory(record)) log.add(query);
    return undefined;
  }

  const records = new JsonRecords((record, line) => {
    let cells: string[] | undefined;
    try {
      cells = cellsOf(parseLenient(record) as JsonObject);
    } catch (error) {
      throw lineError(line, error);
    }
    if (cells) table.add(line, cells);
  });
  for await (const chunk of text) records.write(chunk);
  records.end();
  table.end();
}

/** Lays records out as rows, under headings that grow as new members appear. */
class JsonRows {
  readonly #chosen?: ChosenColumns;
  /** The paths to the nested members that are read, and to the objects that hold them. */
  readonly #paths: Set<string>;
  readonly #indexes = new Map<string, number>();
  #layout?: Layout;

  constructor(chosen?: ChosenColumns) {
    this.#chosen = chosen;
    const known = formats.flatMap(({ signs, columns, leftOut = [], neverRan = {} }) => [
      ...[...signs, ...Object.values(columns)].flatMap((names) => names.split(' ')),
      ...[neverRan, ...leftOut.map(([, rows]) => rows)].flatMap(Object.keys),
    ]);
    const nested = [...known, ...Object.values(chosen ?? {}).flat()].map((path) => path.split('.'));
    this.#paths = new Set(
      nested.flatMap((steps) => steps.map((_, depth) => steps.slice(0, depth + 1).join('.'))),
    );
  }

  layout(): Layout {
    this.#layout ??= layoutOf([...this.#indexes.keys()], this.#chosen);
    const { headings, fault } = this.#layout;
    if (!fault) return this.#layout;
    throw new Error(`these records, of ${excerpt(headings.join(', '), 200)}, have ${fault}.`);
  }

  cellsOf(record: object, prefix = '', cells: string[] = []): string[] {
    for (const key in record) {
      const [path, value] = [prefix + key, (record as JsonObject)[key]];
      if (prefix && !this.#paths.has(path)) continue;
      if (typeof value !== 'object' || value === null)
        cells[this.#indexOf(path)] = `${value ?? ''}`;
      else if (Array.isArray(value)) cells[this.#indexOf(path)] = value.filter(isText).join();
      else if (this.#paths.has(path)) this.cellsOf(value, `${path}.`, cells);
    }
    return cells;
  }

  #indexOf(heading: string): number {
    const known = this.#indexes.get(heading);
    if (known !== undefined) return known;
    if (this.#indexes.size === maxHeadings) {
      throw new Error(`the records up to here have over ${maxHeadings} names. Export fewer.`);
    }
    this.#layout = undefined;
    return this.#indexes.set(heading, this.#indexes.size).size - 1;
  }
}

const isText = (value: unknown) => typeof value === 'string';
