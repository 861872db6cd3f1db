import type { AttemptView } from '../../../../shared/api/job-routes.ts';
import { describeHold } from '../../../../shared/jobs/held-by.ts';
import { duration } from '../format.ts';
import { href } from '../route.ts';

/** A grant on arrival takes a moment too, and is no wait to explain. */
const leastUnexplainedMs = 500;

/** What held an attempt that waited for a lease, and a way to those who ran meanwhile. */
export function JobWait({ jobId, attempt }: { jobId: string; attempt: AttemptView }) {
  const { leaseId, heldBy, waitMs = 0, state, queue } = attempt;
  if (!leaseId || (!heldBy && waitMs < leastUnexplainedMs)) return null;
  const isWaiting = state === 'queued';
  const meanwhile = { whileWaiting: jobId, attempt: String(attempt.attempt) };
  return (
    <section class="notice warn job-wait" aria-label="Wait">
      <span>
        <b>
          Waited {duration(waitMs)}
          {isWaiting && ' so far'}.
        </b>{' '}
        {describeHold(attempt) ?? 'The history does not have which limit held it.'}
      </span>
      {isWaiting && <a href={href('queues', queue)}>What holds it now</a>}
      <a href={href('jobs', undefined, meanwhile)}>Who ran meanwhile</a>
    </section>
  );
}
