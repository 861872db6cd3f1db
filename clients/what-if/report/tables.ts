import { count, share } from '../../../shared/core/quantities.ts';
import { type Figures, unfinished } from './figures.ts';
import type { Outcome, SlotFigures, UserFigures } from './outcome.ts';
import { type Report, userNamer } from './report.ts';
import { waitText } from './wording.ts';

/** One subject, such as a queue, under one configuration. */
export interface Row<Shown = Figures> {
  subject: string;
  /** A user's name, of which `subject` may be only the telling part. */
  wholeName?: string;
  /** Whether it is the first of its subject's rows, which follow each other. */
  isFirst: boolean;
  config: string;
  /** The configuration's index in the report. */
  series: number;
  figures: Shown;
}

/** A table as the terminal and the page both show it. */
export interface Table {
  title: string;
  /** What each row is about. The table of totals has none. */
  subject?: string;
  headings: string[];
  rows: Row<(string | undefined)[]>[];
  footnote?: string;
}

type Columns<Shown> = Record<string, (figures: Shown) => string | undefined>;

export function tablesOf(report: Report, mostUsers: number): Table[] {
  const totals = rowsOf(report, ({ total }) => [{ name: '', ...total }]);
  const common = commonColumns(totals.map(({ figures }) => figures));
  const slots: Columns<SlotFigures> = {
    Limit: ({ limit }) => count(limit),
    ...common,
    'Slot use': ({ slotUse }) => (slotUse === null ? undefined : share(slotUse)),
    Peak: ({ peakRunning }) => count(peakRunning),
  };
  const ofUsers: Columns<UserFigures> = {
    ...common,
    'Slot share': ({ slotShare }) => share(slotShare),
  };
  const queueRows = rowsOf(report, ({ queues }) => queues);
  const capacityRows = rowsOf(report, ({ capacities }) => capacities);
  const nameOf = userNamer(report);
  const shown = worstOff(report, mostUsers);
  const userRows = rowsOf(
    report,
    ({ users }) => users.filter(({ name }) => shown.has(name)),
    shown,
  ).map((row) => ({ ...row, subject: nameOf(row.subject), wholeName: row.subject }));
  const footnote =
    shown.size < report.log.users
      ? `These ${shown.size} of ${count(report.log.users)} users fare worst. For more, add --users N or --json.`
      : undefined;
  return [
    { title: 'All queries', ...cellsOf(totals, common) },
    { title: 'Queues', subject: 'Queue', ...cellsOf(queueRows, slots) },
    { title: 'Capacities', subject: 'Capacity', ...cellsOf(capacityRows, slots) },
    { title: 'Users', subject: 'User', ...cellsOf(userRows, ofUsers), footnote },
  ].filter(({ rows }) => rows.length > 0);
}

/** A row for each subject under each configuration, grouped by subject. `order` lists which go first. */
export function rowsOf<Shown extends { name: string }>(
  { configs }: Report,
  pick: (outcome: Outcome) => Shown[],
  order: Iterable<string> = [],
): Row<Shown>[] {
  const bySubject = new Map<string, Row<Shown>[]>([...order].map((subject) => [subject, []]));
  for (const [series, outcome] of configs.entries()) {
    for (const figures of pick(outcome)) {
      const subject = figures.name;
      const rows = bySubject.get(subject) ?? [];
      rows.push({ subject, isFirst: rows.length === 0, config: outcome.name, series, figures });
      bySubject.set(subject, rows);
    }
  }
  return [...bySubject.values()].flat();
}

function commonColumns(totals: Figures[]): Columns<Figures> {
  const wait =
    (key: 'p50' | 'p95' | 'p99' | 'max') =>
    ({ waitMs }: Figures) =>
      waitMs ? waitText(waitMs[key]) : undefined;
  const ifAny = (heading: string, key: 'runtimeExceeded' | 'stranded' | 'wouldWait') =>
    totals.some((total) => total[key] > 0) && { [heading]: (f: Figures) => count(f[key]) };
  return {
    Queries: ({ queries }) => count(queries),
    Waited: ({ waited, queries }) => share(waited / queries),
    'Wait p50': wait('p50'),
    p95: wait('p95'),
    p99: wait('p99'),
    Max: wait('max'),
    Timeouts: ({ timedOut }) => count(timedOut),
    Rejected: ({ queueFull, rejectedByRule }) => count(queueFull + rejectedByRule),
    ...ifAny('Cut short', 'runtimeExceeded'),
    ...ifAny('Stranded', 'stranded'),
    ...ifAny('Would wait', 'wouldWait'),
  };
}

function cellsOf<Shown>(rows: Row<Shown>[], columns: Columns<Shown>) {
  const cells = (figures: Shown) => Object.values(columns).map((cell) => cell(figures));
  return {
    headings: Object.keys(columns),
    rows: rows.map((row) => ({ ...row, figures: cells(row.figures) })),
  };
}

/** The users who lose the most queries under any configuration, then those who wait the longest. */
function worstOff({ configs }: Report, most: number): Set<string> {
  const waitedMs = ({ waitMs, ran, timedOut }: Figures) => (waitMs?.mean ?? 0) * (ran + timedOut);
  const ranked = configs
    .flatMap(({ users }) => users)
    .sort(
      (a, b) => unfinished(b) - unfinished(a) || waitedMs(b) - waitedMs(a) || b.queries - a.queries,
    );
  return new Set([...new Set(ranked.map(({ name }) => name))].slice(0, most));
}
