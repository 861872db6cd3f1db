import { waitTimeMs } from '../../../shared/api/usage-orders.ts';
import type { Usage, UsageFigures, UsageRow } from '../../../shared/api/usage-routes.ts';
import { count, plural, share } from '../../../shared/core/quantities.ts';
import { gapsOf } from '../../../shared/usage/reports/gaps.ts';
import type { Input } from '../../sdk/operations.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { duration, excerpt, table } from '../format.ts';
import { show } from '../terminal.ts';

type UsageOptions = ServerOptions & Input<'getUsage'>;

/** A row, or one step of its series. */
type Line = UsageFigures & Pick<UsageRow, 'key' | 'text'> & { at?: string };

export async function showUsage(options: UsageOptions): Promise<void> {
  const { api } = await connect(options);
  const { from, to, by = 'user', sort, step, user, queue, shape } = options;
  const limit = options.limit ?? (options.json ? undefined : 20);
  const usage = await api.getUsage({ from, to, by, sort, step, user, queue, shape, limit });
  show(options, usage, () => [...describe(usage, by, step !== undefined), ...caveats(usage, from)]);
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
      SHARE: ({ slotSeconds }) => share(slotSeconds / total.slotSeconds || 0),
      'WAIT TIME': (line) => ifAny(line, waitTimeMs(line)),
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

function caveats(usage: Usage, askedFrom: string | undefined): string[] {
  const notes = gapsOf(usage, askedFrom, (timestamp) => `${minute(timestamp)} UTC`);
  if (usage.omittedRows > 0) {
    notes.unshift(
      `Not shown: ${plural(usage.omittedRows, 'row')}. Raise --limit, or add a filter.`,
    );
  }
  return notes.length > 0 ? ['', ...notes] : [];
}

const minute = (timestamp: string) => timestamp.slice(0, 16).replace('T', ' ');
