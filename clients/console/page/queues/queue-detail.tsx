import { useState } from 'preact/hooks';
import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { count, ifAny } from '../format.ts';
import { href } from '../route.ts';
import { Dialog } from '../ui/dialog.tsx';
import { State } from '../ui/states.tsx';
import { QueueCharts } from './queue-charts.tsx';
import { QueueLeases } from './queue-leases.tsx';
import type { QueuesNow } from './use-queues.ts';

export function QueueDetail(props: {
  queue: QueueStatus;
  samples: QueuesNow['samples'];
  viewer: Viewer;
  onChange(): void;
}) {
  const { queue, samples, viewer, onChange } = props;
  const { name, paused, pauseReason } = queue;
  // The dialog keeps its meaning even if another admin acts while it is open.
  const [asked, setAsked] = useState<'pause' | 'resume'>();
  const onClose = () => {
    setAsked(undefined);
    onChange();
  };
  return (
    <div class="stack">
      <header class="heading">
        <h1>{name}</h1>
        {paused && <State state="paused" />}
        <span class="muted">{terms(queue)}</span>
        <a class="button" href={href('jobs', undefined, { queue: name })}>
          Jobs
        </a>
        {viewer.role === 'admin' && (
          <button type="button" onClick={() => setAsked(paused ? 'resume' : 'pause')}>
            {paused ? 'Resume' : 'Pause'}
          </button>
        )}
      </header>
      {paused && (
        <p class="notice warn">
          <span>
            <b>This queue grants nothing until it is resumed.</b> <bdi>{pauseReason}</bdi>
          </span>
        </p>
      )}
      <QueueCharts queue={queue} samples={samples} viewer={viewer} />
      <QueueLeases queue={queue} viewer={viewer} onChange={onChange} />
      {asked === 'pause' && (
        <Dialog
          title={`Pause ${name}`}
          action={{ label: 'Pause', run: ({ reason }) => api.pauseQueue({ name, reason }) }}
          onClose={onClose}
        >
          <p>Running queries go on. Waiters keep their places, and may still time out.</p>
          <label>
            Reason, which waiters are told
            <input name="reason" maxLength={200} autocomplete="off" />
          </label>
        </Dialog>
      )}
      {asked === 'resume' && (
        <Dialog
          title={`Resume ${name}`}
          action={{ label: 'Resume', run: () => api.resumeQueue({ name }) }}
          onClose={onClose}
        >
          <p>Its free slots go to the front of the line at once.</p>
        </Dialog>
      )}
    </div>
  );
}

function terms({ limit, enforce, perUserLimit, capacity }: QueueStatus): string {
  return [
    `${count(limit)} at once`,
    ifAny(perUserLimit, (most) => `${count(most)} for each user`),
    ifAny(capacity, (its) => `shares ${its.name} (${its.running} of ${its.limit} in use)`),
    !enforce && 'not enforced',
  ]
    .filter(Boolean)
    .join(' · ');
}
