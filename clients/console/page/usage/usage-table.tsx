import {
  type UsageOrder,
  usageOrderNames,
  usageOrders,
} from '../../../../shared/api/usage-orders.ts';
import type { Usage, UsageRow } from '../../../../shared/api/usage-routes.ts';
import { none } from '../../../../shared/usage/tallies/cells.ts';
import { count, duration, plural, share } from '../format.ts';
import { href, setQuery } from '../route.ts';
import { Meter } from '../ui/meter.tsx';
import { useSlice } from '../ui/pager.tsx';
import { Panel } from '../ui/panel.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { UserName } from '../ui/user-name.tsx';
import { dimensions, hrefOfRow, type Question } from './question.ts';
import { nameOf, toneOfRow } from './rows.ts';

const rowsInPage = 25;

const titles: Record<UsageOrder, string> = {
  'slot-time': 'Slot time',
  queries: 'Queries',
  'wait-time': 'Wait time',
  'wait-p50': 'Wait p50',
  'wait-p99': 'Wait p99',
  'run-p50': 'Run p50',
  'run-p99': 'Run p99',
  failed: 'Failed',
  unserved: 'Unserved',
};

export function UsageTable(props: { question: Question; usage: Usage; askedSort: UsageOrder }) {
  const { question, usage, askedSort } = props;
  const { by, sort } = question;
  const { rows, pager } = useSlice(usage.rows, rowsInPage, 'page');
  const sorter = (
    <label class="sorter">
      Sort by
      <select
        value={askedSort}
        onChange={({ currentTarget }) => setQuery({ sort: currentTarget.value })}
      >
        {usageOrderNames.map((name) => (
          <option key={name} value={name}>
            {titles[name]}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <Panel
      title={`${dimensions[by]}s`}
      note={count(usage.rows.length + usage.omittedRows)}
      tools={
        <>
          {sorter}
          {pager}
        </>
      }
    >
      {usage.omittedRows > 0 && (
        <p class="notice idle">
          These are the first {count(usage.rows.length)} by {titles[sort].toLowerCase()}. The totals
          and the charts also count the other {plural(usage.omittedRows, by)}. To see those, sort or
          filter.
        </p>
      )}
      <Table rows={rows} columns={columnsOf(question, usage)} keyOf={({ key }) => key} />
    </Panel>
  );
}

function columnsOf(question: Question, usage: Usage): (Column<UsageRow> | false)[] {
  const { by, sort, query } = question;
  const column = (order: UsageOrder, text: (amount: number) => string): Column<UsageRow> => ({
    title: order === sort ? `${titles[order]} ↓` : titles[order],
    width: 5.25,
    isNumber: true,
    // A row whose queries never got a slot has no times.
    cell: (row) => (row.queries > 0 || text === count ? text(usageOrders[order](row)) : undefined),
  });
  const allSeconds = usage.total.slotSeconds;
  return [
    {
      title: dimensions[by],
      isLong: true,
      cell: (row) => (
        <a href={hrefOfRow(question, row.key)} data-stop>
          {by === 'user' ? (
            <UserName user={row.key} />
          ) : (
            <span class={row.text && 'mono'}>{nameOf(row, by)}</span>
          )}
        </a>
      ),
    },
    column('slot-time', (seconds) => duration(seconds * 1000)),
    {
      title: 'Share',
      width: 6.5,
      cell: (row) => (
        <span class="share">
          {share(row.slotSeconds / allSeconds || 0)}
          <Meter
            parts={{ [toneOfRow(usage.rows.indexOf(row))]: row.slotSeconds }}
            of={allSeconds}
          />
        </span>
      ),
    },
    column('queries', count),
    ...(['wait-time', 'wait-p50', 'wait-p99', 'run-p50', 'run-p99'] as const).map((order) =>
      column(order, duration),
    ),
    column('failed', count),
    column('unserved', count),
    // The job list cannot pick a shape.
    by !== 'shape' &&
      !query.shape && {
        title: '',
        width: 3.5,
        cell: ({ key }) => {
          const filter = { user: query.user, queue: query.queue, [by]: key };
          const link = href('jobs', undefined, { ...filter, from: usage.from, before: usage.to });
          return (
            filter.queue !== none && (
              <a href={link} aria-label={`Jobs of ${key}`}>
                Jobs
              </a>
            )
          );
        },
      },
  ];
}
