import type { ComponentChildren } from 'preact';
import type { QueueLease } from '../../../../shared/api/queue-routes.ts';
import { hasSize, leaseSize } from '../../../../shared/api/queue-wording.ts';
import { compact, count, ifAny, timeSince } from '../format.ts';
import { href } from '../route.ts';
import { State } from '../ui/states.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { UserName } from '../ui/user-name.tsx';

/** Holders, or waiters. A column that none of them has anything for is left out. */
export function LeaseTable(props: {
  leases: QueueLease[];
  button(lease: QueueLease): ComponentChildren;
}) {
  const { leases, button } = props;
  const areWaiting = leases[0]?.state === 'queued';
  const hasLocal = leases.some(({ localPosition }) => localPosition);
  const columns: (Column<QueueLease> | false)[] = [
    areWaiting && { title: 'Place', width: hasLocal ? 5.5 : 3.75, isNumber: true, cell: placeOf },
    {
      title: 'User',
      width: '17%',
      cell: ({ user }) => (
        <span class="wraps">
          <UserName user={user} />
        </span>
      ),
    },
    { title: 'Job', cell: jobOf },
    leases.some(hasSize) && { title: 'Takes', width: 7.5, cell: leaseSize },
    leases.some(({ priority }) => priority) && {
      title: 'Priority',
      ...figure,
      cell: ({ priority }) => priority,
    },
    leases.some(({ cost }) => cost !== undefined) && {
      title: 'Cost',
      ...figure,
      cell: ({ cost }) => ifAny(cost, compact),
    },
    areWaiting
      ? { title: 'Why it waits', width: '27%', isLong: true, cell: reasonOf }
      : {
          title: 'Holder',
          isLong: leases.some(({ wouldWaitFor }) => wouldWaitFor),
          cell: holderOf,
        },
    { title: areWaiting ? 'Waited' : 'Held', ...figure, cell: ({ since }) => timeSince(since) },
    { title: '', width: 4.75, isNumber: true, cell: button },
  ];
  return <Table rows={leases} columns={columns} keyOf={({ leaseId }) => leaseId} />;
}

const figure = { width: 4.5, isNumber: true };

function placeOf({ position, localPosition }: QueueLease): string | undefined {
  return localPosition ? `local ${count(localPosition)}` : ifAny(position, count);
}

function jobOf({ jobId, attempt, label, revoked }: QueueLease) {
  const address = href('jobs', jobId, { attempt: attempt > 0 ? `${attempt}` : undefined });
  return (
    <>
      {revoked && <State state="revoked" />}{' '}
      <a class="mono" href={address} title={jobId}>
        {jobId}
      </a>
      {label && <small class="wraps muted">{label}</small>}
    </>
  );
}

function reasonOf({ reason, localPosition, holder }: QueueLease): string | undefined {
  return localPosition ? `${reason}. It is in the local line of ${holder}.` : reason;
}

function holderOf({ holder, wouldWaitFor }: QueueLease): string | undefined {
  return wouldWaitFor ? `Would wait for ${wouldWaitFor}` : holder;
}
