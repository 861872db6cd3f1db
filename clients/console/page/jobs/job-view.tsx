import { useState } from 'preact/hooks';
import type { AttemptView, JobView as Job } from '../../../../shared/api/job-routes.ts';
import { hasCode } from '../../../sdk/errors.ts';
import type { Viewer } from '../../contract/calls.ts';
import { api } from '../api.ts';
import { compact, duration, ifAny, moment, size } from '../format.ts';
import { StopLeaseButton } from '../queues/stop-lease.tsx';
import { href } from '../route.ts';
import { Facts } from '../ui/facts.tsx';
import { LongText } from '../ui/long-text.tsx';
import { Folded, Panel } from '../ui/panel.tsx';
import { Empty, Loaded, State } from '../ui/states.tsx';
import { UserName } from '../ui/user-name.tsx';
import { useLive } from '../use-live.ts';
import { AttemptProfile } from './attempt-profile.tsx';
import { BundleDialog } from './bundle-dialog.tsx';
import { JobWait } from './job-wait.tsx';

const everyMs = 5000;
const leaseStates: Partial<Record<Job['state'], 'queued' | 'granted'>> = {
  queued: 'queued',
  running: 'granted',
};

export function JobView(props: { jobId: string; attempt: string | undefined; viewer: Viewer }) {
  const { jobId, attempt, viewer } = props;
  // Even a job that has ended may get another attempt, or its profile.
  const job = useLive(jobId, (options) => api.getJob({ jobId }, options), everyMs);
  if (hasCode(job.error, 'not-found', 'invalid-request')) {
    return (
      <Empty title="No such job">
        {job.error.message} <a href={href('jobs')}>See all jobs</a>
      </Empty>
    );
  }
  return (
    <Loaded live={job}>
      {(value) => <JobDetail job={value} asked={attempt} viewer={viewer} onChange={job.refresh} />}
    </Loaded>
  );
}

function JobDetail(props: {
  job: Job;
  asked: string | undefined;
  viewer: Viewer;
  onChange(): void;
}) {
  const { job, asked, viewer, onChange } = props;
  const { jobId, user, attempts } = job;
  const [isBundling, setBundling] = useState(false);
  const shown = attempts.findLast(({ attempt }) => !asked || String(attempt) === asked);
  return (
    <div class="stack">
      <header class="heading">
        <h1 class="mono">{jobId}</h1>
        <State state={job.state} />
        <span class="muted" />
        {shown?.leaseId && (
          <StopLeaseButton
            lease={{ leaseId: shown.leaseId, jobId, user, state: leaseStates[shown.state] }}
            viewer={viewer}
            onChange={onChange}
          />
        )}
        <button type="button" class="primary" onClick={() => setBundling(true)}>
          Support bundle
        </button>
      </header>
      {(attempts.length > 1 || !shown) && (
        <nav class="attempts" aria-label="Attempts">
          {attempts.map(({ attempt, state }) => (
            <a
              key={attempt}
              class="button"
              href={href('jobs', jobId, { attempt: String(attempt) })}
              aria-current={attempt === shown?.attempt}
            >
              Attempt {attempt} <State state={state} />
            </a>
          ))}
        </nav>
      )}
      {shown ? (
        <AttemptDetail key={shown.attempt} job={job} attempt={shown} />
      ) : (
        <Empty title="No such attempt">This job has no attempt {asked}. Pick one above.</Empty>
      )}
      {job.metadata && <Folded title="Metadata" text={JSON.stringify(job.metadata, null, 2)} />}
      {isBundling && <BundleDialog jobId={jobId} onClose={() => setBundling(false)} />}
    </div>
  );
}

function AttemptDetail({ job, attempt }: { job: Job; attempt: AttemptView }) {
  const { jobId, sql, sqlCut = false } = job;
  const { error, errorCut = false } = attempt;
  return (
    <>
      {error && <LongText text={error} isCut={errorCut} tone="bad" />}
      {!error && errorCut && <p class="notice bad">Its record had no room for its error.</p>}
      <JobWait jobId={jobId} attempt={attempt} />
      <div class="pair">
        <Panel title="SQL">
          {sql ? <LongText text={sql} isCut={sqlCut} /> : <Empty title="No SQL was sent" />}
        </Panel>
        <Panel title="Details">
          <Facts class="grid" facts={factsOf(job, attempt)} />
        </Panel>
      </div>
      <AttemptProfile jobId={jobId} attempt={attempt} />
    </>
  );
}

function factsOf({ user, externalId }: Job, attempt: AttemptView) {
  const { queue, endCode } = attempt;
  return {
    User: (
      <a href={href('jobs', undefined, { user })}>
        <UserName user={user} />
      </a>
    ),
    Queue: queue && <a href={href('queues', queue)}>{queue}</a>,
    Slots: attempt.slots,
    Rule: attempt.rule,
    Created: moment(attempt.createdAt),
    Waited: ifAny(attempt.waitMs, duration),
    Ran: ifAny(attempt.runMs, duration),
    'Ended by': endCode === 'released' ? undefined : endCode,
    'Would wait for': attempt.wouldWaitFor,
    Cost: ifAny(attempt.cost, compact),
    Expected: ifAny(attempt.expectedSeconds, (seconds) => duration(1000 * seconds)),
    Priority: attempt.priority || undefined,
    'Memory limit': ifAny(attempt.memoryLimitBytes, size),
    Capacity: attempt.capacity,
    Class: attempt.workloadClass,
    Type: attempt.queryType,
    Source: attempt.source,
    Tags: [attempt.tag, attempt.tags].flat().filter(Boolean).join(', ') || undefined,
    Label: attempt.label,
    Engine: attempt.engine,
    Holder: attempt.holder,
    'Id in the engine': externalId,
  };
}
