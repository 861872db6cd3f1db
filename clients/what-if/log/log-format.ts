import type { WorkloadClass } from '../../../shared/core/schemas.ts';

/** Each field's usual headings, in lower case and without separators. An earlier one is preferred. */
export const usualHeadings = {
  submitted:
    'submitted submittedat submittedtime submittime submittedts arrival arrivaltime arrivedat ' +
    'queuedat created createdat createtime creationtime',
  start: 'start starttime startedat started startts querystarttime timestamp datetime time date',
  end: 'end endtime endedat ended endts finish finished finishtime finishedat completedat',
  run: 'run runtime executiontime execution',
  duration: 'duration queryduration elapsed elapsedtime totalelapsedtime totalduration querytime',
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

export type Field = keyof typeof usualHeadings;
export const fields = Object.keys(usualHeadings) as Field[];
export const timeFields: Field[] = ['submitted', 'start', 'end'];
export const durationFields: Field[] = ['run', 'duration', 'wait'];

/**
 * Holds for a row whose cell under each heading matches. The log must have the first heading. Any
 * other that it lacks counts as an empty cell.
 */
export type RowPattern = Record<string, RegExp>;

/** How one system writes its log, as a table or as JSON. `a.b` is the member `b` of an object `a`. */
export interface LogFormat {
  name: string;
  /** A log is of this format if it has all the headings of any one of these. */
  signs: string[];
  /** Each field's headings. The first with a value counts, except that waits are added up. */
  columns: Partial<Record<Field, string>>;
  /** The unit of durations whose headings name none. */
  unit?: string;
  /** Whether times that name no zone are in UTC. */
  isUtc?: boolean;
  /** Finds a field's value in a cell that holds more. */
  within?: Partial<Record<Field, RegExp>>;
  /** The rows that are not replayed, by words that complete "Left out: 3 …". The first match counts. */
  leftOut?: [why: string, rows: RowPattern][];
  /** A query that ended while it waited, so that its run time is unknown. */
  neverRan?: RowPattern;
  /** The classes other than `GENERAL`, by query type. */
  classes?: [WorkloadClass, RegExp][];
  /** For a table with no header: what its rows look like, and their columns. */
  headless?: { row: RegExp; headings: string };
  /** What a reader of the report should know about any such log. */
  remark?: string;
}
