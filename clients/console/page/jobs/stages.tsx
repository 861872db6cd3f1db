import type { Outline, Stage } from '../../../../shared/api/outline.ts';
import { duration } from '../format.ts';
import { Panel } from '../ui/panel.tsx';

const looks: Record<Stage['name'], [label: string, tone: string]> = {
  pending: ['Pending', 'idle'],
  metadata: ['Metadata', 'other'],
  planning: ['Planning', 'good'],
  queued: ['Queued', 'warn'],
  engineStart: ['Engine start', 'bad'],
  executionPlanning: ['Execution planning', 'good'],
  starting: ['Starting', 'idle'],
  running: ['Running', 'busy'],
};

/** The attempt from end to end, as its engine saw it. */
export function Stages({ stages }: Pick<Outline, 'stages'>) {
  const totalMs = stages.reduce((sum, { durationMs }) => sum + durationMs, 0);
  const parts = stages.map(({ name, durationMs }) => {
    const [label, tone] = looks[name];
    return { label, tone, durationMs };
  });
  return (
    <Panel title="Stages" note={`${duration(totalMs)} in all`}>
      <div class="stages">
        <div aria-hidden="true">
          {parts.map(({ label, tone, durationMs }) => (
            <i key={label} class={tone} title={label} style={{ flexGrow: String(durationMs) }} />
          ))}
        </div>
        <ul class="legend">
          {parts.map(({ label, tone, durationMs }) => (
            <li key={label} class={tone}>
              {label} <b>{duration(durationMs)}</b>
            </li>
          ))}
        </ul>
      </div>
    </Panel>
  );
}
