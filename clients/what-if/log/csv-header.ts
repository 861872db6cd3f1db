import { parse } from 'csv-parse/sync';
import { excerpt } from '../../../shared/core/excerpt.ts';
import { unitMs } from './durations.ts';
import { lineError } from './line-error.ts';

/** The headings of each field, in lower case and without separators. An earlier one is preferred. */
const headings = {
  submitted:
    'submitted submittedat submittedtime submittime submittedts arrival arrivaltime arrivedat ' +
    'queuedat created createdat createtime creationtime',
  start: 'start starttime startedat started startts querystarttime timestamp datetime time date',
  end: 'end endtime endedat ended endts finish finished finishtime finishedat completedat',
  run: 'run runtime executiontime execution',
  duration: 'duration queryduration elapsed elapsedtime totalelapsedtime totalduration',
  wait: 'wait waittime waited queuedtime queuetime queued',
  user: 'user username',
  groups: 'groups group',
  cost: 'cost querycost',
  expected: 'expected expectedtime expectedrun',
  slots: 'slots',
  memory: 'memorybytes',
  queue: 'queue queuename',
  workloadClass: 'workloadclass class',
  queryType: 'querytype',
  source: 'source applicationname',
  tag: 'tag querytag',
  tags: 'tags clienttags',
  label: 'label querylabel',
  engine: 'engine enginename',
};

export type Field = keyof typeof headings;
export const timeFields: Field[] = ['submitted', 'start', 'end'];
export const durationFields: Field[] = ['run', 'duration', 'wait'];

interface CsvColumn {
  index: number;
  heading: string;
  /** What the heading says after its name, as in `duration_ms` or `start (UTC)`. */
  unit?: string;
}

export interface Header {
  line: number;
  /** How many characters come before it. */
  offset: number;
  delimiter: string;
  cells: string[];
  columns: Partial<Record<Field, CsvColumn>>;
}

const delimiters = [',', ';', '\t', '|'];
const maxTitleLines = 100;

/** The first line that names the columns that a replay needs, with any usual delimiter. */
export function findHeader(opening: string): Header {
  const lines = [...opening.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)].slice(0, maxTitleLines);
  const candidates = lines.flatMap(({ 1: text = '', index: offset }, index) =>
    delimiters.map((delimiter) => {
      const cells = cellsOf(text, delimiter);
      return { line: index + 1, offset, delimiter, cells, columns: columnsOf(cells), text };
    }),
  );
  const header = candidates.find(({ columns }) => lacking(columns) === undefined);
  if (header) return withoutTwins(header);
  if (opening.includes('\0')) {
    throw new Error('this is not UTF-8 text. Save it as "CSV UTF-8", or add --encoding utf-16.');
  }
  const known = ({ columns }: Header) => Object.keys(columns).length;
  const best = candidates.reduce((a, b) => (known(b) > known(a) ? b : a));
  throw lineError(best.line, `the header "${excerpt(best.text)}" has no ${lacking(best.columns)}.`);
}

function lacking({ submitted, start, run, duration, end }: Header['columns']): string | undefined {
  if (!submitted && !start) return 'column for when a query arrived. Name one `start`';
  if (run || duration || end) return undefined;
  return 'column for how long a query ran. Name one `run_ms`, `run_seconds` or `end`';
}

function cellsOf(line: string, delimiter: string): string[] {
  const options = { delimiter, relax_quotes: true, ltrim: true, skip_records_with_error: true };
  return parse(line, options)[0] ?? [];
}

function columnsOf(cells: string[]): Header['columns'] {
  const columns: Header['columns'] = {};
  const keys = cells.map(keyOf);
  for (const [field, names] of Object.entries(headings) as [Field, string][]) {
    const isTime = timeFields.includes(field);
    const hasUnit = isTime || field === 'expected' || durationFields.includes(field);
    const isUnit = (rest: string) => (hasUnit && unitMs.has(rest)) || (isTime && rest === 'utc');
    for (const name of names.split(' ')) {
      const index = keys.findIndex(
        (key, i) =>
          key === name ||
          (key.startsWith(name) && isUnit(key.slice(name.length)) && !isPlural(cells[i], name)),
      );
      if (index < 0) continue;
      const unit = keys[index]?.slice(name.length) || undefined;
      columns[field] ??= { index, heading: cells[index]?.trim() ?? '', unit };
    }
  }
  // A duration may or may not include the wait, so prefer the three times when the file has them.
  if (columns.submitted && columns.start && columns.end) delete columns.duration;
  return columns;
}

/** `executions` counts something. `execution_s` and `executionS` are seconds. */
function isPlural(heading = '', name: string): boolean {
  return keyOf(heading) === `${name}s` && /(?:\p{L}s|\p{Lu}S)\s*$/u.test(heading);
}

function withoutTwins(header: Header): Header {
  const keys = header.cells.map(keyOf);
  for (const { index, heading } of Object.values(header.columns)) {
    if (keys.lastIndexOf(keyOf(heading)) === index) continue;
    throw lineError(header.line, `two columns are named "${heading}". Rename one.`);
  }
  return header;
}

export function keyOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[µμ]/, 'u')
    .replace(/[^\p{L}\d]/gu, '');
}
