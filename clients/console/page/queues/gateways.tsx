import type { KeptSlotsView } from '../../../../shared/api/queue-routes.ts';
import { count, duration, timeSince } from '../format.ts';
import { useSlice } from '../ui/pager.tsx';
import { Panel } from '../ui/panel.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { UserName } from '../ui/user-name.tsx';

const classesInPage = 10;

/** What gateways keep in a queue: a row for each class of each gateway. */
export function Gateways({ kept }: { kept: KeptSlotsView[] }) {
  const { rows, pager } = useSlice(kept, classesInPage, 'gateways');
  const columns: (Column<KeptSlotsView> | false)[] = [
    { title: 'Gateway', isLong: true, cell: ({ holder }) => holder },
    kept.some(({ user }) => user) && {
      title: 'User',
      cell: ({ user }) => user && <UserName user={user} />,
    },
    kept.some(({ priority }) => priority) && figure('Priority', ({ priority }) => `${priority}`),
    figure('Kept slots', ({ slots }) => count(slots)),
    figure('Running', ({ running }) => count(running)),
    figure('Local line', ({ waiting }) => count(waiting)),
    figure('Oldest', ({ waiting, oldestWaitMs }) => (waiting ? duration(oldestWaitMs) : undefined)),
    { title: 'Why they wait', isLong: true, cell: ({ reason }) => reason },
    { ...figure('Report age', ({ reportedAt }) => timeSince(reportedAt)), width: 5.75 },
  ];
  const note = 'Their queries are listed below once they are a second old.';
  return (
    <Panel title="Gateways" note={note} tools={pager}>
      <Table rows={rows} columns={columns} keyOf={(row) => `${kept.indexOf(row)}`} />
    </Panel>
  );
}

function figure(title: string, cell: Column<KeptSlotsView>['cell']): Column<KeptSlotsView> {
  return { title, cell, width: 5.25, isNumber: true };
}
