import { useState } from 'preact/hooks';
import type { QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { queueTerms } from '../../../../shared/api/queue-wording.ts';
import type { Viewer } from '../../contract/calls.ts';
import { plural } from '../format.ts';
import { href } from '../route.ts';
import { State } from '../ui/states.tsx';
import { CapacityTree } from './capacity-tree.tsx';
import { LimitsDialog } from './limits-dialog.tsx';
import { PauseDialog, PauseNotice, ResumeDialog } from './pause.tsx';
import { QueueCharts } from './queue-charts.tsx';
import { QueueLeases } from './queue-leases.tsx';

export function QueueDetail(props: {
  queue: QueueStatus;
  queues: QueueStatus[];
  viewer: Viewer;
  onChange(): void;
}) {
  const { queue, queues, viewer, onChange } = props;
  const { name, limit, paused, pauses } = queue;
  // The dialog keeps its meaning even if another admin acts while it is open.
  const [asked, setAsked] = useState<'pause' | 'resume' | 'limits'>();
  const [warnings, setWarnings] = useState<string[]>([]);
  const onClose = () => {
    setAsked(undefined);
    onChange();
  };
  return (
    <div class="stack">
      <header class="heading queue-heading">
        <h1>{name}</h1>
        {paused && <State state="paused" />}
        <span class="muted">{[plural(limit, 'slot'), ...queueTerms(queue)].join(' · ')}</span>
        <a class="button" href={href('jobs', undefined, { queue: name })}>
          Jobs
        </a>
        {viewer.role === 'admin' && (
          <>
            <button type="button" onClick={() => setAsked('limits')}>
              Change limits
            </button>
            <button type="button" onClick={() => setAsked(paused ? 'resume' : 'pause')}>
              {paused ? 'Resume' : 'Pause'}
            </button>
          </>
        )}
      </header>
      <PauseNotice title="This queue grants nothing until it is resumed." pauses={pauses} />
      {warnings.map((warning) => (
        <p key={warning} class="notice warn" role="status">
          Saved, with a warning. {warning}.
        </p>
      ))}
      <QueueCharts queue={queue} />
      <CapacityTree queue={queue} queues={queues} />
      <QueueLeases queue={queue} viewer={viewer} onChange={onChange} />
      {asked === 'limits' && <LimitsDialog queue={queue} onSaved={setWarnings} onClose={onClose} />}
      {asked === 'pause' && <PauseDialog queue={queue} onClose={onClose} />}
      {asked === 'resume' && <ResumeDialog queue={queue} onClose={onClose} />}
    </div>
  );
}
