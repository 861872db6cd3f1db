import { maxSlotsInLease } from '../../../shared/api/fields.ts';
import { excerpt } from '../../../shared/core/excerpt.ts';
import { workloadClassSchema } from '../../../shared/core/schemas.ts';
import { messageOf } from '../../sdk/errors.ts';
import { durationFields, type Field, type Header, keyOf, timeFields } from './csv-header.ts';
import { readDuration } from './durations.ts';
import { type DecimalMark, NumberReader } from './numbers.ts';
import type { LoggedQuery } from './query-log.ts';
import { type TimeOptions, TimeReader } from './times.ts';

/** Options that say how to read an ambiguous value. */
export interface CsvOptions extends TimeOptions {
  decimal?: DecimalMark;
  durationUnit?: string;
}

/** How databases and spreadsheets write a value that is missing. */
const missing = /^(|-|null|\\N|#?n\/?a|nan)$/i;
const listSeparator = /\s*[,;|]\s*/;

/** Turns the rows under one header into queries. */
export class RowReader {
  readonly #header: Header;
  /** A row may leave off empty cells at its end, but not those that give its times. */
  readonly #leastCells: number;
  readonly #durationUnit?: string;
  readonly #numbers: NumberReader;
  readonly #times: TimeReader;

  constructor(header: Header, options: CsvOptions) {
    this.#header = header;
    const timed = [...timeFields, ...durationFields].map((field) => header.columns[field]);
    this.#leastCells = 1 + Math.max(...timed.map((column) => column?.index ?? 0));
    this.#durationUnit = options.durationUnit;
    this.#numbers = new NumberReader(options.decimal, header.delimiter === ',');
    this.#times = new TimeReader(this.#numbers, options);
  }

  /** False for a blank row, and for a repeat of the header, which joined files have. */
  isQuery(cells: string[]): boolean {
    const { submitted, start } = this.#header.columns;
    const { index = 0, heading = '' } = submitted ?? start ?? {};
    const cell = cells[index] ?? '';
    if (/^\d/.test(cell)) return true;
    return keyOf(cell) !== keyOf(heading) && cells.some((other) => other.trim() !== '');
  }

  /** Learns from a row how the file writes dates and numbers. It never throws. */
  study(cells: string[]): void {
    for (const field of timeFields) this.#times.study(this.#text(cells, field) ?? '');
    for (const field of [...durationFields, 'cost', 'expected', 'memory'] as const) {
      this.#numbers.study(this.#text(cells, field) ?? '');
    }
  }

  read(cells: string[]): LoggedQuery {
    const width = this.#header.cells.length;
    if (cells.length > width && cells.slice(width).some((cell) => cell.trim() !== '')) {
      const cause = `it has ${cells.length} cells, and the header has ${width}`;
      throw new Error(`${cause}. Put quotes around a cell that holds "${this.#header.delimiter}".`);
    }
    if (cells.length < this.#leastCells) {
      throw new Error(
        `it has only ${cells.length} of the header's ${width} cells. Mend or remove it.`,
      );
    }
    const cost = this.#value(cells, 'cost', (text) => this.#numbers.read(text));
    const expectedMs = this.#span(cells, 'expected');
    const { arrivedAt, runMs } = this.#timesOf(cells);
    return {
      arrivedAt,
      runMs,
      cost,
      expectedSeconds: expectedMs && expectedMs / 1000,
      slots: this.#value(cells, 'slots', readSlots),
      memoryBytes: this.#value(cells, 'memory', (text) => this.#numbers.read(text)),
      groups: this.#text(cells, 'groups')?.split(listSeparator),
      user: this.#text(cells, 'user'),
      queue: (cost ?? expectedMs) === undefined ? this.#text(cells, 'queue') : undefined,
      workloadClass: this.#value(cells, 'workloadClass', readClass),
      queryType: this.#text(cells, 'queryType'),
      source: this.#text(cells, 'source'),
      tag: this.#text(cells, 'tag'),
      tags: this.#value(cells, 'tags', readTags),
      label: this.#text(cells, 'label'),
      engine: this.#text(cells, 'engine'),
    };
  }

  remarks(): string[] {
    const { columns, cells } = this.#header;
    const { submitted, start, run, duration, end, wait } = columns;
    const lessWait = wait ? ` less "${wait.heading}"` : '';
    const less = submitted && start ? ` less the time until "${start.heading}"` : lessWait;
    const total = duration ? `"${duration.heading}"` : `the time until "${end?.heading}"`;
    const runs = run ? `"${run.heading}"` : total + (duration ? lessWait : less);
    const used = new Set(Object.values(columns).map(({ index }) => index));
    const unused = cells.filter((cell, index) => cell.trim() !== '' && !used.has(index));
    return [
      `Each query arrives at "${(submitted ?? start)?.heading}", and runs for ${runs}.`,
      ...(submitted && start && duration && !run && !wait
        ? [
            `If "${duration.heading}" counts the wait until "${start.heading}", add an \`end\` column.`,
          ]
        : []),
      ...(unused.length > 0 ? [`Columns not used: ${excerpt(unused.join(', '), 200)}.`] : []),
      ...this.#times.remarks(),
    ];
  }

  #timesOf(cells: string[]): { arrivedAt: number; runMs?: number } {
    const { columns } = this.#header;
    const time = (field: Field) =>
      this.#value(cells, field, (text, unit) => this.#times.read(text, unit));
    const span = (field: Field) => this.#span(cells, field);

    const arrival = columns.submitted ? 'submitted' : 'start';
    const arrivedAt = time(arrival);
    if (arrivedAt === undefined) {
      throw new Error(`${columns[arrival]?.heading} is empty. Fill it in, or remove the row.`);
    }
    if (columns.run) return { arrivedAt, runMs: span('run') };
    let runMs: number;
    if (columns.duration) runMs = (span('duration') ?? Number.NaN) - (span('wait') ?? 0);
    else {
      const hasGrant = columns.submitted && columns.start;
      const grantedAt = hasGrant ? time('start') : arrivedAt + (span('wait') ?? 0);
      runMs = (time('end') ?? Number.NaN) - (grantedAt ?? Number.NaN);
    }
    if (runMs < 0) {
      const fix = 'Mend the row, or, if the time leaves out the wait, name its column `run`.';
      const field = columns.duration ? 'duration' : 'end';
      const value = `${columns[field]?.heading} "${this.#text(cells, field)}"`;
      throw new Error(`with ${value}, the query ends before it starts to run. ${fix}`);
    }
    return { arrivedAt, runMs: Number.isNaN(runMs) ? undefined : runMs };
  }

  #span(cells: string[], field: Field): number | undefined {
    return this.#value(cells, field, (text, unit = this.#durationUnit) =>
      readDuration(text, unit, this.#numbers),
    );
  }

  #value<T>(cells: string[], field: Field, read: (text: string, unit?: string) => T) {
    const text = this.#text(cells, field);
    if (text === undefined || missing.test(text)) return undefined;
    const column = this.#header.columns[field];
    try {
      return read(text, column?.unit);
    } catch (error) {
      throw new Error(`${column?.heading} "${excerpt(text, 60)}" ${messageOf(error)}`);
    }
  }

  #text(cells: string[], field: Field): string | undefined {
    const column = this.#header.columns[field];
    return (column && cells[column.index]?.trim()) || undefined;
  }
}

/** Reads `a, b`, and an array as a database exports it: `[a, b]`, `["a","b"]` or `{a,b}`. */
function readTags(text: string): string[] {
  const tags = text
    .replace(/^[[{](.*)[\]}]$/s, '$1')
    .trim()
    .split(listSeparator);
  return tags.map((tag) => tag.replace(/^(["'])(.*)\1$/s, '$2')).filter(Boolean);
}

function readClass(text: string) {
  const known = workloadClassSchema.options.find((name) => name === text.toUpperCase());
  if (known) return known;
  throw new Error(
    `is none of ${workloadClassSchema.options.join(', ')}. Mend it, or rename the column.`,
  );
}

function readSlots(text: string): number {
  const slots = Number(text);
  if (Number.isInteger(slots) && slots >= 1 && slots <= maxSlotsInLease) return slots;
  throw new Error(`is not a whole number from 1 to ${maxSlotsInLease}`);
}
