import { maxSlotsInLease } from '../../../shared/api/fields.ts';
import { excerpt } from '../../../shared/core/excerpt.ts';
import { workloadClassSchema } from '../../../shared/core/schemas.ts';
import { messageOf } from '../../sdk/errors.ts';
import { readDuration, unitMs, unitNear } from './durations.ts';
import { type ChosenColumns, keyOf, type Layout, type LogColumn } from './layout.ts';
import { layoutRemarks } from './layout-remarks.ts';
import { durationFields, type Field, type RowPattern, timeFields } from './log-format.ts';
import { type DecimalMark, NumberReader } from './numbers.ts';
import type { LeftOut, LoggedQuery } from './query-log.ts';
import { type TimeOptions, TimeReader } from './times.ts';

/** Options that say how to read what a file leaves open. */
export interface RowOptions extends TimeOptions {
  columns?: ChosenColumns;
  decimal?: DecimalMark;
  /** Whether `1.234` has a decimal point, unless another number shows otherwise. */
  prefersPoint?: boolean;
  durationUnit?: string;
}

type Row = string[];

/** How databases and spreadsheets write a value that is missing, and a time that never came. */
const nothing = /^(null|\\N)$/i;
const missing = /^(-|#?n\/?a|nan)$/i;
const never = /^(0(\.0)?$|1970-01-01|1969-12-31)/;
const listSeparator = /\s*[,;|]\s*/;

/** Turns the rows of one file into queries. */
export class RowReader {
  readonly #options: RowOptions;
  readonly #numbers: NumberReader;
  readonly #times: TimeReader;
  #layout!: Layout;
  #leftOut: [why: string, matches: (row: Row) => boolean][] = [];
  #neverRan = (_: Row) => false;
  /** The unit of durations that name none, as the times between arrival and end show it. */
  #shownUnit?: string;

  constructor(layout: Layout, options: RowOptions) {
    this.#options = options;
    // No spreadsheet rewrites a number that lies within a text.
    const prefersPoint = Boolean(options.prefersPoint || layout.format?.within);
    this.#numbers = new NumberReader(options.decimal, prefersPoint);
    this.#times = new TimeReader(this.#numbers, options);
    this.use(layout);
  }

  use(layout: Layout): void {
    if (layout === this.#layout) return;
    this.#layout = layout;
    const { leftOut = [], neverRan = {} } = layout.format ?? {};
    this.#leftOut = leftOut.map(([why, pattern]) => [why, matcherOf(pattern, layout.headings)]);
    this.#neverRan = matcherOf(neverRan, layout.headings);
  }

  /** Learns how the file writes dates, numbers and durations. */
  study(rows: Row[]): void {
    const queries = rows.filter((row) => !this.#whyLeftOut(row));
    for (const row of queries) {
      for (const field of timeFields) this.#times.study(this.#text(row, field) ?? '');
      for (const field of [...durationFields, 'cost', 'expected', 'memory'] as const) {
        this.#numbers.study(this.#text(row, field) ?? '');
      }
    }
    this.#studyUnit(queries);
  }

  read(row: Row): LoggedQuery | LeftOut {
    const leftOut = this.#whyLeftOut(row);
    if (leftOut) return { leftOut };
    const cost = this.#value(row, 'cost', this.#number);
    const expectedMs = this.#value(row, 'expected', this.#duration);
    const queryType = this.#text(row, 'queryType');
    const { arrivedAt, runMs } = this.#timesOf(row);
    return {
      arrivedAt,
      runMs,
      cost,
      expectedSeconds: expectedMs && expectedMs / 1000,
      slots: this.#value(row, 'slots', readSlots),
      memoryBytes: this.#value(row, 'memory', this.#number),
      groups: this.#value(row, 'groups', readList),
      user: this.#id(row, 'user'),
      queue: (cost ?? expectedMs) === undefined ? this.#text(row, 'queue') : undefined,
      workloadClass: this.#value(row, 'workloadClass', readClass) ?? this.#classOf(queryType),
      queryType,
      source: this.#text(row, 'source'),
      tag: this.#text(row, 'tag'),
      tags: this.#value(row, 'tags', readList),
      label: this.#text(row, 'label'),
      engine: this.#id(row, 'engine'),
    };
  }

  remarks(): string[] {
    const { columns, format } = this.#layout;
    const isBare = (columns.run ?? columns.duration)?.some(({ unit }) => !unit);
    const unit = this.#options.durationUnit ?? this.#shownUnit ?? format?.unit;
    const reason = this.#shownUnit ? 'as end less start shows' : 'as that system writes them';
    const isAssumed = isBare && unit && !this.#options.durationUnit;
    return [
      ...layoutRemarks(this.#layout),
      ...(isAssumed ? [`Durations with no unit are read in ${unit}, ${reason}.`] : []),
      ...this.#times.remarks(),
    ];
  }

  #studyUnit(rows: Row[]): void {
    const { duration, run, wait } = this.#layout.columns;
    const parts: Field[] = duration ? ['duration'] : ['run', 'wait'];
    const measured = duration ?? (run && wait && [...run, ...wait]);
    if (!measured || measured.some(({ unit }) => unit)) return;
    let [amounts, spansMs] = [0, 0];
    for (const row of rows) {
      try {
        const span = Number(this.#value(row, 'end', this.#time)) - Number(this.#arrival(row));
        const amount = parts.reduce((sum, f) => sum + Number(this.#value(row, f, this.#number)), 0);
        if (span + amount >= 0) [amounts, spansMs] = [amounts + amount, spansMs + span];
      } catch {
        // Reading the row will name its fault, and its line.
      }
    }
    this.#shownUnit = unitNear(spansMs / amounts);
    const [shown, given] = [this.#shownUnit, this.#options.durationUnit];
    if (!shown || !given || unitMs.get(shown) === unitMs.get(given)) return;
    const cause = `end less start shows that "${measured[0]?.heading}" is in ${shown}, not ${given}`;
    throw new Error(`${cause}. Leave out --duration-unit.`);
  }

  #timesOf(row: Row): { arrivedAt: number; runMs?: number } {
    const { columns } = this.#layout;
    const hasArrival = columns.submitted || columns.start;
    const at = hasArrival ? this.#arrival(row) : this.#value(row, 'end', this.#time);
    if (at === undefined) {
      const [column] = hasArrival ?? columns.end ?? [];
      throw new Error(`${column?.heading} is empty. Fill it in, or remove the row.`);
    }
    const runMs = this.#neverRan(row) ? undefined : this.#runMs(row, at);
    return { arrivedAt: hasArrival ? at : at - (runMs ?? 0) - (this.#waitMs(row) ?? 0), runMs };
  }

  #arrival(row: Row): number | undefined {
    return this.#value(row, this.#layout.columns.submitted ? 'submitted' : 'start', this.#time);
  }

  #runMs(row: Row, arrivedAt: number): number | undefined {
    const { columns, format } = this.#layout;
    if (columns.run) return this.#value(row, 'run', this.#duration);
    const field = columns.duration ? 'duration' : 'end';
    const value = this.#value(row, field, columns.duration ? this.#duration : this.#time);
    if (value === undefined) return undefined;
    const totalMs = columns.duration ? value : value - arrivedAt;
    let waitMs = this.#waitMs(row);
    if (!columns.duration && columns.submitted && columns.start) {
      const grantedAt = this.#value(row, 'start', this.#time);
      if (grantedAt !== undefined) waitMs = grantedAt - arrivedAt;
      else if (waitMs === undefined) return undefined;
    }
    const runMs = totalMs - (waitMs ?? 0);
    // A system's own total does include the wait, though its clocks may differ a little.
    if (runMs >= 0 || (format && totalMs >= 0)) return Math.max(runMs, 0);
    const fix = 'Mend the row, or, if the time leaves out the wait, name its column `run`.';
    const found = `${columns[field]?.[0]?.heading} "${this.#text(row, field)}"`;
    throw new Error(`with ${found}, the query ends before it starts to run. ${fix}`);
  }

  #waitMs(row: Row): number | undefined {
    let sum: number | undefined;
    for (const column of this.#layout.columns.wait ?? []) {
      const ms = valueAt(row, column, this.#duration);
      if (ms !== undefined) sum = (sum ?? 0) + ms;
    }
    return sum;
  }

  #whyLeftOut(row: Row): string | undefined {
    return this.#leftOut.find(([, matches]) => matches(row))?.[0];
  }

  #classOf(queryType = '') {
    const classes = this.#layout.format?.classes;
    return classes && (classes.find(([, types]) => types.test(queryType))?.[0] ?? 'GENERAL');
  }

  readonly #number = (text: string) => this.#numbers.read(text);

  readonly #duration = (text: string, own?: string) => {
    const unit = own ?? this.#options.durationUnit ?? this.#shownUnit ?? this.#layout.format?.unit;
    return readDuration(text, unit, this.#numbers);
  };

  readonly #time = (text: string, unit?: string) => {
    const { format } = this.#layout;
    if (format && never.test(text)) return undefined;
    return this.#times.read(text, unit ?? (format?.isUtc && !this.#options.timeZone ? 'utc' : ''));
  };

  /** The value of the first of a field's columns that has one. */
  #value<T>(row: Row, field: Field, read: (text: string, unit?: string) => T): T | undefined {
    const { columns, format } = this.#layout;
    for (const column of columns[field] ?? []) {
      const value = valueAt(row, column, read, format?.within?.[field]);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  /** Some systems number their users and engines. */
  #id(row: Row, field: Field): string | undefined {
    const text = this.#text(row, field);
    return text && this.#layout.format ? whole(text) : text;
  }

  #text(row: Row, field: Field): string | undefined {
    for (const { index } of this.#layout.columns[field] ?? []) {
      const text = textAt(row, index);
      if (text) return text;
    }
    return undefined;
  }
}

function valueAt<T>(
  row: Row,
  { index, heading, unit }: LogColumn,
  read: (text: string, unit?: string) => T,
  within?: RegExp,
): T | undefined {
  const text = textAt(row, index);
  if (text === '' || missing.test(text)) return undefined;
  try {
    return read(within?.exec(text)?.[1] ?? text, unit);
  } catch (error) {
    throw new Error(`${heading} "${excerpt(text, 60)}" ${messageOf(error)}`);
  }
}

function textAt(row: Row, index: number): string {
  const text = row[index]?.trim() ?? '';
  return nothing.test(text) ? '' : text;
}

/** Data frames write 12 as `12.0`, in any column that has an empty cell. */
function whole(text: string): string {
  return text.endsWith('.0') ? text.replace(/^(\d+)\.0$/, '$1') : text;
}

function matcherOf(pattern: RowPattern, headings: string[]): (row: Row) => boolean {
  const keys = headings.map(keyOf);
  const tests = Object.entries(pattern).map(([name, is]) => ({
    at: keys.indexOf(keyOf(name)),
    is,
  }));
  if ((tests[0]?.at ?? -1) < 0) return () => false;
  return (row) => tests.every(({ at, is }) => is.test(at < 0 ? '' : whole(textAt(row, at))));
}

/** Reads `a, b`, and an array as a database exports it: `[a, b]`, `["a","b"]` or `{a,b}`. */
function readList(text: string): string[] {
  const members = text
    .replace(/^[[{](.*)[\]}]$/s, '$1')
    .trim()
    .split(listSeparator);
  return members.map((member) => member.replace(/^(["'])(.*)\1$/s, '$2')).filter(Boolean);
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
