import type { Diagnosis } from '../../../../shared/api/finding.ts';
import type { AttemptView } from '../../../../shared/api/job-routes.ts';
import { hasCode } from '../../../sdk/errors.ts';
import { api } from '../api.ts';
import { duration } from '../format.ts';
import { Folded, Panel } from '../ui/panel.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { useLive } from '../use-live.ts';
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
  return (
    <>
      <Panel title="Findings" note="A failure first, then by time lost">
        <Loaded live={diagnosis}>{(loaded) => <Findings {...loaded} />}</Loaded>
      </Panel>
      {hasCode(outline.error, 'not-found') ? (
        <Panel title="Timeline">
          <Empty title="No profile">{outline.error.message}</Empty>
        </Panel>
      ) : (
        <Loaded live={outline}>
          {({ stages, spanMs, phases, operators, plan }) => (
            <>
              {stages.length > 0 && <Stages stages={stages} />}
              <Timeline phases={phases} spanMs={spanMs} />
              {operators.length > 0 && <Operators operators={operators} />}
              {plan && <Folded title="Plan" text={plan} />}
            </>
          )}
        </Loaded>
      )}
    </>
  );
}

function Findings({ findings, cannotJudge }: Diagnosis) {
  const unjudged = cannotJudge && <Empty title="Not judged">{cannotJudge}</Empty>;
  if (findings.length === 0) return unjudged || <Empty title="No lost time was found" />;
  return (
    <>
      <ol class="findings">
        {findings.map(({ kind, operator, timeLostMs, summary, advice, node }) => (
          <li key={`${kind} ${operator}`}>
            <span class="tag">{kind}</span>
            <b class="number">{duration(timeLostMs)}</b>
            <div>
              {summary} {node && <span class="muted">On {node}.</span>}
              <p class="muted">{advice}</p>
            </div>
          </li>
        ))}
      </ol>
      {unjudged}
    </>
  );
}
