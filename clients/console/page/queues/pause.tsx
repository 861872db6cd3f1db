import type { QueuePause, QueueStatus } from '../../../../shared/api/queue-routes.ts';
import { api } from '../api.ts';
import { moment } from '../format.ts';
import { Dialog } from '../ui/dialog.tsx';
import { UserName } from '../ui/user-name.tsx';

interface Props {
  queue: QueueStatus;
  onClose(): void;
}

export function PauseNotice({ title, pauses }: { title: string; pauses?: QueuePause[] }) {
  if (!pauses) return null;
  return (
    <div class="notice warn pauses" role="status">
      <b>{title}</b>
      {pauses.map(({ by, at, reason }) => (
        <p key={by}>
          Paused by <UserName user={by} />
          {at && ` at ${moment(at)}`}
          {reason && ': '}
          <bdi>{reason}</bdi>
        </p>
      ))}
    </div>
  );
}

export function PauseDialog({ queue: { name, pauses }, onClose }: Props) {
  return (
    <Dialog
      title={`Pause ${name}`}
      action={{
        label: 'Pause',
        run: ({ reason }, signal) => api.pauseQueue({ name, reason }, { signal }),
      }}
      onClose={onClose}
    >
      <p>Running queries go on. Waiters keep their places, and may still time out.</p>
      <label>
        Reason, which waiters are told
        <input name="reason" maxLength={200} autocomplete="off" />
      </label>
      <PauseNotice title="It is paused by now. Yours would be added." pauses={pauses} />
    </Dialog>
  );
}

export function ResumeDialog({ queue: { name, paused, pauses }, onClose }: Props) {
  return (
    <Dialog
      title={`Resume ${name}`}
      action={{ label: 'Resume', run: (_, signal) => api.resumeQueue({ name }, { signal }) }}
      changed={paused ? undefined : 'It has been resumed since you opened this.'}
      onClose={onClose}
    >
      <p>Its free slots go to the front of the line at once.</p>
      <PauseNotice title="This lifts every pause." pauses={pauses} />
    </Dialog>
  );
}
