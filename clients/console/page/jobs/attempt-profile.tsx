import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { AttemptView } from '../../../../shared/api/job-routes.ts';
import type { Outline } from '../../../../shared/api/outline.ts';
import { hasCode } from '../../../sdk/errors.ts';
import { api } from '../api.ts';
import { LongText } from '../ui/long-text.tsx';
import { Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useLive } from '../use-live.ts';
import { Findings } from './findings.tsx';
import { Operators } from './operators.tsx';
import { Stages } from './stages.tsx';
import { Timeline } from './timeline.tsx';

/** Engines report about this often. */
const liveEveryMs = 10_000;
/** An engine's last report may come after it has released its lease. */
const settledAfterMs = 30_000;

/** Where an attempt's time went. */
export function AttemptProfile({ jobId, attempt }: { jobId: string; attempt: AttemptView }) {
  const id = { jobId, attempt: attempt.attempt };
  const key = String(attempt.reported);
  const isSettled = attempt.endedAt && Date.now() - Date.parse(attempt.endedAt) > settledAfterMs;
  const everyMs = isSettled ? undefined : liveEveryMs;
  const diagnosis = useLive(key, (options) => api.getDiagnosis(id, options), everyMs);
  const outline = useLive(key, (options) => api.getOutline(id, options), everyMs);
  const [sought, seek] = useState<{ id: string }>();
  const findings = diagnosis.value?.findings ?? [];
  return (
    <>
      <Panel title="Findings" note="A failure first, then by time lost">
        <Loaded live={diagnosis}>
          {(loaded) => <Findings {...loaded} operators={outline.value?.operators} onSeek={seek} />}
        </Loaded>
      </Panel>
      {hasCode(outline.error, 'not-found') ? (
        <Panel title="Timeline">
          <Empty title="No profile">{outline.error.message}</Empty>
        </Panel>
      ) : (
        <Loaded live={outline}>
          {(loaded) => (
            <>
              {loaded.stages.length > 0 && <Stages stages={loaded.stages} />}
              {loaded.operators.length > 0 && (
                <Operators outline={loaded} findings={findings} sought={sought} />
              )}
              <NextFrame>
                <Timeline outline={loaded} />
                <PlanText outline={loaded} />
              </NextFrame>
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

/** A full page of the plan and one of the timeline are too much to draw in one task. */
function NextFrame({ children }: { children: ComponentChildren }) {
  const [isDue, setDue] = useState(false);
  useEffect(() => setDue(true), []);
  return isDue ? children : null;
}

function PlanText({ outline: { engine, planText } }: { outline: Outline }) {
  if (!planText) return null;
  return (
    <details class="panel">
      <summary>The plan, as {engine} printed it</summary>
      <LongText text={planText} isCut={planText.endsWith('…')} />
    </details>
  );
}
