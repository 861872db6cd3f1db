import type { Usage, UsageFigures, UsageRow } from '../../../shared/api/usage-routes.ts';
import { count, plural } from '../../../shared/core/quantities.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table } from '../format.ts';
import { show } from '../terminal.ts';

type UsageOptions = ServerOptions & Input<'getUsage'>;

/** A row, or one step of its series. */
type Line = UsageFigures & Pick<UsageRow, 'key' | 'text'> & { at?: string };

export async function showUsage(options: UsageOptions): Promise<void> {
  const { api } = await connect(options);
  const { from, to, by = 'user', step, user, queue, shape } = options;
  const limit = options.limit ?? (options.json ? undefined : 20);
  const usage = await api.getUsage({ from, to, by, step, user, queue, shape, limit });
  show(options, usage, () => [...describe(usage, by, step !== undefined), ...caveats(usage)]);
}

function describe({ from, to, rows, total }: Usage, by: string, hasSeries: boolean): string[] {
  const period = `from ${minute(from)} to ${minute(to)} UTC`;
  if (rows.length === 0) return [`No query ended ${period}. One can take two minutes to show.`];
  const lines = rows.flatMap(
    (row): Line[] => row.series?.map((point) => ({ ...row, ...point })) ?? [row],
  );
  const slotTime = ({ slotSeconds }: UsageFigures) => duration(slotSeconds * 1000);
  const ifAny = (line: Line, ms: number) => (line.queries > 0 ? duration(ms) : undefined);
  return [
    `${plural(total.queries, 'query', 'queries')} took ${slotTime(total)} of slot time ${period}.`,
    '',
    ...table(lines, {
      [by.toUpperCase()]: ({ key }) => key,
      ...(hasSeries && { FROM: ({ at = '' }: Line) => minute(at) }),
      QUERIES: ({ queries }) => count(queries),
      'SLOT TIME': slotTime,
      SHARE: ({ slotSeconds }) => `${Math.round((100 * slotSeconds) / total.slotSeconds || 0)}%`,
      'WAIT P50': (line) => ifAny(line, line.waitMs.p50),
      'WAIT P99': (line) => ifAny(line, line.waitMs.p99),
      'RUN P50': (line) => ifAny(line, line.runMs.p50),
      'RUN P99': (line) => ifAny(line, line.runMs.p99),
      FAILED: ({ failed }) => count(failed),
      CANCELED: ({ canceled }) => count(canceled),
      UNSERVED: ({ unserved }) => count(unserved),
      ...(by === 'shape' && { TEXT: ({ text }: Line) => excerpt(text, 100) }),
    }),
  ];
}

function caveats({ omittedRows, dropped, countedUntil }: Usage): string[] {
  const notes = [
    omittedRows > 0 && `Not shown: ${plural(omittedRows, 'row')}. Raise --limit, or add a filter.`,
    dropped > 0 && `Missing: ${plural(dropped, 'query', 'queries')} that a gateway could not log.`,
    countedUntil && `The job history is counted only up to ${minute(countedUntil)} UTC so far.`,
  ].filter((note) => typeof note === 'string');
  return notes.length > 0 ? ['', ...notes] : [];
}

const minute = (timestamp: string) => timestamp.slice(0, 16).replace('T', ' ');
