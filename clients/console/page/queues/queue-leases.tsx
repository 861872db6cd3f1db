import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { placesCaveat } from '../../../../shared/api/queue-wording.ts';
import type { Viewer } from '../../contract/calls.ts';
import { count, plural } from '../format.ts';
import { useCursor, useSlice } from '../ui/pager.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Gateways } from './gateways.tsx';
import { LeaseTable } from './lease-table.tsx';
import { useStopDialog } from './stop-lease.tsx';
import { useHolders, useWaiters, type Waiters } from './use-leases.ts';

const holdersInPage = 25;

/** Who runs and who waits. However long the line is, it polls only the page that is shown. */
export function QueueLeases(props: { queue: QueueStatus; viewer: Viewer; onChange(): void }) {
  const { queue, viewer, onChange } = props;
  const seesAll = viewer.role !== 'user';
  const { cursor, pager } = useCursor();
  const holders = useHolders(queue);
  const waiters = useWaiters(queue, cursor, seesAll);
  const running = useSlice(holders.value?.leases ?? [], holdersInPage, 'running');
  const { rowButton, dialog } = useStopDialog(viewer, () => {
    for (const refresh of [holders.refresh, waiters.refresh, onChange]) refresh();
  });

  const nobody = (total: number, words: { ofAll: string; ofOwn: string }) => {
    if (!seesAll) return <Empty title={words.ofOwn} />;
    const areKept = queue.keptIdle !== undefined && total > 0;
    return <Empty title={areKept ? 'Only gateways’ short queries' : words.ofAll} />;
  };
  const line = ({ rows, places }: Waiters) => {
    if (rows.length === 0 && cursor) return <Empty title="The line ends before this page" />;
    if (rows.length === 0) {
      return nobody(queue.queued, { ofAll: 'Nobody waits', ofOwn: 'Nothing of yours waits' });
    }
    const caveat = placesCaveat(places);
    return (
      <>
        {caveat && <p class="caveat muted">{caveat}</p>}
        <LeaseTable leases={rows} button={rowButton} />
      </>
    );
  };
  const note = (total: string) => `${total}${seesAll ? '' : ' in all. You see your own.'}`;

  return (
    <>
      {holders.value?.kept && <Gateways kept={holders.value.kept} />}
      <Panel title="Running" note={note(plural(queue.running, 'slot'))} tools={running.pager}>
        <Loaded live={holders}>
          {({ leases }) =>
            leases.length > 0 ? (
              <LeaseTable leases={running.rows} button={rowButton} />
            ) : (
              nobody(queue.running, { ofAll: 'Nothing runs', ofOwn: 'Nothing of yours runs' })
            )
          }
        </Loaded>
      </Panel>
      <Panel
        title="Waiting"
        note={note(count(queue.queued))}
        tools={pager(waiters.value?.nextCursor)}
      >
        <Loaded live={waiters}>{line}</Loaded>
      </Panel>
      {dialog}
    </>
  );
}
