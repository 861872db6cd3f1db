import { useState } from 'preact/hooks';
import type { QueueLease, QueueStatus } from '../../../../shared/api/queue-routes.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { fillPage, type Page } from '../fill-page.ts';
import { compact, count, ifAny, timeSince } from '../format.ts';
import { href } from '../route.ts';
import { Choice, Dialog } from '../ui/dialog.tsx';
import { useCursor } from '../ui/pager.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded, State } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { useLive } from '../use-live.ts';
import { watchedEveryMs } from './use-queues.ts';

const waitersInPage = 50;
const maxInRequest = 500;

/** Who runs and who waits. However long the line is, it polls only its front and the page shown. */
export function QueueLeases(props: { queue: QueueStatus; viewer: Viewer; onChange(): void }) {
  const { queue, viewer, onChange } = props;
  const { cursor, pager } = useCursor();
  const [revoking, setRevoking] = useState<QueueLease>();
  // A plain user's few leases may be anywhere in the line, so finding them reads all of it.
  const seesAll = viewer.role !== 'user';
  const everyMs = watchedEveryMs * (seesAll ? 1 : 1 + Math.floor(queue.queued / maxInRequest));

  const list = (wanted: number, from: string | undefined, options: { signal: AbortSignal }) =>
    fillPage(seesAll ? 1 : waitersInPage, from, async (at) => {
      const limit = seesAll ? Math.min(wanted, maxInRequest) : maxInRequest;
      const page = await api.listQueueLeases({ name: queue.name, limit, cursor: at }, options);
      return { rows: page.leases, nextCursor: page.nextCursor };
    });
  const front = useLive(
    'front',
    (options) => list(queue.running + waitersInPage, undefined, options),
    everyMs,
  );
  const further = useLive(
    cursor ?? '',
    async (options) => (cursor ? list(waitersInPage, cursor, options) : undefined),
    everyMs,
  );
  const line = cursor ? further : front;

  const revoke: Column<QueueLease> | false = viewer.role === 'admin' && {
    title: '',
    width: 4.75,
    isNumber: true,
    cell: (lease) => (
      <button type="button" class="small quiet" onClick={() => setRevoking(lease)}>
        Revoke
      </button>
    ),
  };
  const leases = ({ rows }: Page<QueueLease>, state: QueueLease['state'], nobody: string) => {
    const shown = rows.filter((lease) => lease.state === state);
    const total = state === 'granted' ? queue.running : queue.queued;
    const areKept = queue.keptIdle !== undefined && total > 0 && !cursor;
    const unlisted = 'Queries on kept slots are listed once they are a second old';
    if (shown.length === 0) return <Empty title={areKept ? unlisted : nobody} />;
    return (
      <>
        {shown[0]?.reason && <p class="first-reason muted">{shown[0].reason}</p>}
        <div class="scroller">
          <Table
            rows={shown}
            columns={[...columns[state], revoke]}
            keyOf={({ leaseId }) => leaseId}
          />
        </div>
      </>
    );
  };
  const note = (total: number) => `${count(total)}${seesAll ? '' : ' in all. You see your own.'}`;
  const noWaiters = cursor ? 'The line ends before this page' : 'Nobody waits';

  return (
    <>
      <Panel title="Running" note={note(queue.running)}>
        <Loaded live={front}>
          {(page) => leases(page, 'granted', seesAll ? 'Nothing runs' : 'Nothing of yours runs')}
        </Loaded>
      </Panel>
      <Panel title="Waiting" note={note(queue.queued)} tools={pager(line.value?.nextCursor)}>
        <Loaded live={line}>
          {(page) => page && leases(page, 'queued', seesAll ? noWaiters : 'Nothing of yours waits')}
        </Loaded>
      </Panel>
      {revoking && (
        <RevokeDialog
          lease={revoking}
          onClose={() => {
            setRevoking(undefined);
            for (const refresh of [front.refresh, further.refresh, onChange]) refresh();
          }}
        />
      )}
    </>
  );
}

function RevokeDialog({ lease, onClose }: { lease: QueueLease; onClose(): void }) {
  const { leaseId, jobId, user, state } = lease;
  return (
    <Dialog
      title="Revoke this lease"
      action={{
        label: 'Revoke',
        isHarmful: true,
        run: ({ reason, force }) => api.revoke({ leaseId, reason, force: force !== undefined }),
      }}
      onClose={onClose}
    >
      <p>
        Job <code>{jobId}</code> of <bdi>{user}</bdi> is told to stop at its next renewal.
      </p>
      <label>
        Reason, which its owner is told
        <input name="reason" maxLength={500} autocomplete="off" />
      </label>
      {state === 'granted' && (
        <Choice name="force" label="Free its slot now">
          The query may run on, so the engine may have more work than the limit allows.
        </Choice>
      )}
    </Dialog>
  );
}

const common: Column<QueueLease>[] = [
  { title: 'User', cell: ({ user }) => user },
  {
    title: 'Job',
    cell: ({ jobId, revoked }) => (
      <>
        {revoked && <State state="revoked" />}{' '}
        <a class="mono" href={href('jobs', jobId)} title={jobId}>
          {jobId}
        </a>
      </>
    ),
  },
  { title: 'Label', isExtra: true, cell: ({ label }) => label },
  { title: 'Cost', width: 4.5, isNumber: true, isExtra: true, cell: (l) => ifAny(l.cost, compact) },
];

const place = { width: 3.75, isNumber: true, isExtra: true };
const age = { width: 4.75, isNumber: true, cell: ({ since }: QueueLease) => timeSince(since) };
const wide = { width: '31%', isExtra: true };

const columns: Record<QueueLease['state'], Column<QueueLease>[]> = {
  granted: [
    { title: 'Slot', ...place, cell: () => <i class="slot busy" /> },
    ...common,
    {
      title: 'Holder',
      ...wide,
      cell: ({ holder, wouldWaitFor }) =>
        wouldWaitFor ? `Would wait for ${wouldWaitFor}` : holder,
    },
    { title: 'Held', ...age },
  ],
  queued: [
    { title: 'Place', ...place, cell: ({ position }) => ifAny(position, count) },
    ...common,
    { title: 'Why it waits', ...wide, cell: ({ reason }) => reason },
    { title: 'Waited', ...age },
  ],
};
