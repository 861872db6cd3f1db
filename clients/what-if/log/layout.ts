import { unitMs } from './durations.ts';
import { formats } from './formats.ts';
import {
  durationFields,
  type Field,
  fields,
  type LogFormat,
  timeFields,
  usualHeadings,
} from './log-format.ts';

/** The headings that `--column` gives to fields. With none, a field is not read. */
export type ChosenColumns = Partial<Record<Field, string[]>>;

export interface LogColumn {
  index: number;
  heading: string;
  /** What the heading says after its name, as in `duration_ms` or `start (UTC)`. */
  unit?: string;
}

/** Which of a log's columns hold which fields. */
export interface Layout {
  headings: string[];
  format?: LogFormat;
  columns: Partial<Record<Field, LogColumn[]>>;
  /** Why it cannot be replayed, in words that follow "it has". */
  fault?: string;
}

const timingFields = [...timeFields, ...durationFields];

/** Reads the headings as those of a known system if they suffice for it, or else by their names. */
export function layoutOf(headings: string[], chosen: ChosenColumns = {}): Layout {
  const keys = headings.map(keyOf);
  const hasAll = (sign: string) => sign.split(' ').every((name) => keys.includes(keyOf(name)));
  for (const format of formats.filter(({ signs }) => signs.some(hasAll))) {
    const layout = layoutAs(format, headings, keys, chosen);
    if (!layout.fault) return layout;
  }
  return layoutAs(undefined, headings, keys, chosen);
}

function layoutAs(
  format: LogFormat | undefined,
  headings: string[],
  keys: string[],
  chosen: ChosenColumns,
): Layout {
  const chosenNames = Object.values(chosen).flat();
  const columns: Layout['columns'] = {};
  const named = (names: string[], hasUnit: boolean) =>
    names.flatMap((name) => {
      const index = keys.indexOf(keyOf(name));
      const heading = headings[index]?.trim();
      return heading ? [{ index, heading, unit: hasUnit ? unitIn(name) : undefined }] : [];
    });
  // A column that was chosen for one time must not also be taken for another.
  const taken = named(
    timingFields.flatMap((field) => chosen[field] ?? []),
    false,
  );
  for (const field of fields) {
    const own = named(format?.columns[field]?.split(' ') ?? [], !timeFields.includes(field));
    // A system's queues are not Sluice's, and its other times mean other things.
    const isOwnOnly = own.length > 0 || (format && [...timingFields, 'queue'].includes(field));
    const found = chosen[field]
      ? named(chosen[field], true)
      : (isOwnOnly ? own : usualColumn(field, headings, keys)).filter(({ index }) =>
          taken.every((column) => column.index !== index),
        );
    if (found.length > 0) columns[field] = found;
  }
  dropWorseTimings(columns, format, chosen);
  const unknown = chosenNames.find((name) => !keys.includes(keyOf(name)));
  const fault = unknown ? `no column "${unknown}", which --column names` : faultOf(columns, keys);
  return { headings, format, columns, fault };
}

function usualColumn(field: Field, headings: string[], keys: string[]): LogColumn[] {
  const isTime = timeFields.includes(field);
  const hasUnit = field === 'expected' || timingFields.includes(field);
  // `start_hour` and `run_day` are parts of a date.
  const largestMs = isTime ? 1000 : 3_600_000;
  const isUnit = (rest: string) =>
    (hasUnit && (unitMs.get(rest) ?? Infinity) <= largestMs) || (isTime && rest === 'utc');
  for (const name of usualHeadings[field].split(' ')) {
    const index = keys.findIndex(
      (key, i) =>
        key === name ||
        (key.startsWith(name) && isUnit(key.slice(name.length)) && !isPlural(headings[i], name)),
    );
    const heading = headings[index]?.trim();
    if (heading) return [{ index, heading, unit: keys[index]?.slice(name.length) || undefined }];
  }
  return [];
}

/** A run time comes from `run`, or else `duration`, or else `end`. This makes the exceptions. */
function dropWorseTimings(
  columns: Layout['columns'],
  format: LogFormat | undefined,
  chosen: ChosenColumns,
): void {
  const { submitted, start, end, duration, wait } = columns;
  const isTotalChosen = chosen.duration?.length || (chosen.end?.length && (submitted || start));
  // A system's own run time leaves out planning, during which a query holds its slot.
  if (!chosen.run && (isTotalChosen || (format && duration && wait))) delete columns.run;
  // A duration may or may not include the wait, so prefer the three times when the file has them.
  if (!chosen.duration && (isTotalChosen || (submitted && start && end))) delete columns.duration;
}

function faultOf(columns: Layout['columns'], keys: string[]): string | undefined {
  const { submitted, start, run, duration, end } = columns;
  if (!submitted && !start && !(end && (run || duration))) {
    return 'no column for when a query arrived. Name one `start`, or add --column start=HEADING';
  }
  if (!run && !duration && !end) {
    return 'no column for how long a query ran. Name one `run_ms` or `end`, or add --column run=HEADING';
  }
  const used = Object.values(columns).flat();
  const twin = used.find(({ index, heading }) => keys.lastIndexOf(keyOf(heading)) !== index);
  return twin && `two columns named "${twin.heading}". Rename one`;
}

/** `executions` counts something. `execution_s` and `executionS` are seconds. */
function isPlural(heading = '', name: string): boolean {
  return keyOf(heading) === `${name}s` && /(?:\p{L}s|\p{Lu}S)\s*$/u.test(heading);
}

/** The unit that is the last word of a heading, as in `took_ms`, `Took (s)` or `TookInMillis`. */
function unitIn(heading: string): string | undefined {
  const word = keyOf(heading.match(/\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})/gu)?.at(-1) ?? '');
  return unitMs.has(word) || word === 'utc' ? word : undefined;
}

export function keyOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[µμ]/, 'u')
    .replace(/[^\p{L}\d]/gu, '');
}
