import { useState } from 'preact/hooks';
import type { QueueLease } from '../../../../shared/api/queue-routes.ts';
import { SluiceError } from '../../../sdk/errors.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { Choice, Dialog } from '../ui/dialog.tsx';
import { RowButton } from '../ui/table.tsx';
import { UserName } from '../ui/user-name.tsx';
import { useLive } from '../use-live.ts';
import { watchedEveryMs } from './use-queues.ts';

interface Stoppable extends Pick<QueueLease, 'leaseId' | 'jobId' | 'user'> {
  /** Absent once it has ended. */
  state: QueueLease['state'] | undefined;
  revoked?: boolean;
}

/** Revoke for an admin, Cancel for the query's owner, and nothing for anyone else. */
export function StopLeaseButton(props: { lease: Stoppable; viewer: Viewer; onChange(): void }) {
  const { lease, viewer, onChange } = props;
  const { open, dialog } = useStopDialog(viewer, onChange);
  const label = labelFor(lease, viewer);
  return (
    <>
      {label && (
        <button type="button" onClick={() => open(lease)}>
          {label}
        </button>
      )}
      {dialog}
    </>
  );
}

/** For a list, whose dialog must outlast the row that it was opened from. */
export function useStopDialog(viewer: Viewer, onChange: () => void) {
  const [chosen, setChosen] = useState<Stoppable>();
  const onClose = () => {
    setChosen(undefined);
    onChange();
  };
  return {
    open: setChosen,
    rowButton(lease: Stoppable) {
      const label = labelFor(lease, viewer);
      const subject = `job ${lease.jobId}`;
      return label && <RowButton {...{ label, subject }} onClick={() => setChosen(lease)} />;
    },
    dialog: chosen && (
      <StopDialog lease={chosen} isAdmin={viewer.role === 'admin'} onClose={onClose} />
    ),
  };
}

function labelFor({ state, user, revoked }: Stoppable, viewer: Viewer): string | undefined {
  if (!state) return undefined;
  if (viewer.role === 'admin') return 'Revoke';
  return user === viewer.user && !revoked ? 'Cancel' : undefined;
}

/** `lease` is as it was when the dialog opened. */
function StopDialog(props: { lease: Stoppable; isAdmin: boolean; onClose(): void }) {
  const { lease, isAdmin, onClose } = props;
  const { leaseId, jobId, user, state } = lease;
  const ifWaiting = state === 'queued';
  const change = useLive(leaseId, (options) => changeOf(lease, options), watchedEveryMs);
  const subject = (
    <>
      Job <code>{jobId}</code> of <UserName user={user} />
    </>
  );
  return (
    <Dialog
      title={`${isAdmin ? 'Revoke' : 'Cancel'} this ${ifWaiting ? 'waiting' : 'running'} query`}
      action={{
        label: isAdmin ? 'Revoke' : 'Stop the query',
        isHarmful: true,
        run: ({ reason, force }, signal) =>
          isAdmin
            ? api.revoke({ leaseId, ifWaiting, reason, force: force !== undefined }, { signal })
            : api.cancel({ leaseId, ifWaiting }, { signal }),
      }}
      changed={change.value}
      onClose={onClose}
    >
      {ifWaiting ? (
        <p>{subject} leaves the line, and does not run.</p>
      ) : (
        <p>{subject} is told to stop at its next renewal. Its slot is free once it has stopped.</p>
      )}
      {isAdmin && (
        <label>
          Reason, which its owner is told
          <input name="reason" maxLength={500} autocomplete="off" />
        </label>
      )}
      {isAdmin && !ifWaiting && (
        <Choice name="force" label="Free its slot now">
          The query may run on, so the engine may have more work than the limit allows.
        </Choice>
      )}
    </Dialog>
  );
}

/** What has become of a lease since it was chosen, if anything. */
async function changeOf({ leaseId, state, revoked }: Stoppable, options: { signal: AbortSignal }) {
  // It had ended already, and all that is left to do is to free its slot.
  if (revoked) return undefined;
  try {
    const now = await api.getLease({ leaseId }, options);
    return state === 'queued' && now.state === 'granted'
      ? 'It has started since you opened this. To stop it all the same, close this and choose it again.'
      : undefined;
  } catch (error) {
    if (!(error instanceof SluiceError && error.status === 410)) throw error;
    return `It has ended since you opened this (${error.code}).`;
  }
}
