import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { count, duration } from '../format.ts';
import { href, type Query } from '../route.ts';
import { Loaded } from '../ui/states.tsx';
import { Table } from '../ui/table.tsx';
import { useLive } from '../use-live.ts';
import { PeriodFields } from './period.tsx';

export function UsageView(props: { query: Query; viewer: Viewer; queueNames: string[] }) {
  const { from, before } = props.query;
  const usage = useLive(`${from} ${before}`, (options) =>
    api.getUsage({ from, to: before, limit: 50 }, options),
  );
  return (
    <div class="stack">
      <header class="heading">
        <h1>Usage</h1>
      </header>
      <PeriodFields
        period={{ from, before }}
        onChange={(period) => location.assign(href('usage', undefined, { ...period }))}
      />
      <section class="panel" aria-label="Usage">
        <Loaded live={usage}>
          {({ rows }) => (
            <Table
              rows={rows}
              keyOf={({ key }) => key}
              columns={[
                { title: 'User', cell: ({ key }) => key },
                { title: 'Queries', isNumber: true, cell: ({ queries }) => count(queries) },
                {
                  title: 'Slot time',
                  isNumber: true,
                  cell: ({ slotSeconds }) => duration(slotSeconds * 1000),
                },
              ]}
            />
          )}
        </Loaded>
      </section>
    </div>
  );
}
