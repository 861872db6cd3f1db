import type { WaitReason } from '../../../shared/api/fields.ts';
import type { JobView } from '../../../shared/api/job-routes.ts';
import type { KeptSlotsView, QueueLease, QueueStatus } from '../../../shared/api/queue-routes.ts';
import { describeHold } from '../../../shared/jobs/held-by.ts';
import type { Api } from '../../sdk/api.ts';
import { SluiceError } from '../../sdk/errors.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { duration, sentence } from '../format.ts';
import { show } from '../terminal.ts';
import { findJob, keptSection, type Listing, leaseTable, queueLeases } from './queue-leases.ts';

interface Answer {
  summary: string;
  /** The limit that holds the job, or the head of the queue. Absent if nothing does. */
  reason?: string;
  /** Those who hold the slots of that limit, as far as the caller may see. */
  holders: QueueLease[];
  /** What gateways keep of those slots. */
  kept?: KeptSlotsView[];
  hiddenHolders: number;
}

export async function why(subject: string, options: ServerOptions): Promise<void> {
  const { api } = await connect(options);
  const { queues } = await api.listQueues();
  const queue = queues.find(({ name }) => name === subject);
  const job = queue ? undefined : await findJob(api, subject);
  const answer = queue ? await ofQueue(api, queue, queues) : job && (await ofJob(api, job, queues));
  if (!answer) throw new Failure(`${subject} is neither a queue nor a job that you may see.`);

  show(options, answer, ({ summary, reason, holders, kept = [], hiddenHolders }) => [
    summary,
    ...(reason ? [`The limit: ${sentence(reason)}`] : []),
    ...(holders.length > 0 ? ['', 'Held by:', ...leaseTable(holders)] : []),
    ...keptSection(kept),
    ...(hiddenHolders > 0 ? [`Slots held by other users: ${hiddenHolders}.`] : []),
  ]);
}

async function ofQueue(api: Api, queue: QueueStatus, all: QueueStatus[]): Promise<Answer> {
  const { name, running, keptIdle, limit, queued, oldestWaitMs } = queue;
  const listing = await queueLeases(api, name, isWaiting);
  const line =
    queued > 0 ? `${queued} waiting, for up to ${duration(oldestWaitMs)}` : 'none waiting';
  const idle = keptIdle ? `, ${keptIdle} kept idle by gateways` : '';
  const summary = `${name} has ${running} of ${limit} running${idle}, and ${line}.`;
  const first = listing.leases.find(isWaiting) ?? listing.kept.find(({ reason }) => reason);
  return { summary, ...(await explain(api, first ?? queue, queue, listing, all)) };
}

async function ofJob(api: Api, job: JobView, all: QueueStatus[]): Promise<Answer> {
  const { jobId, attempts } = job;
  const last = attempts.at(-1);
  const queue = all.find(({ name }) => name === last?.queue);
  if (last?.state !== 'queued' || !last.leaseId || !queue) {
    return { summary: historyOf(job), holders: [], hiddenHolders: 0 };
  }
  const [lease, listing] = await Promise.all([
    waitingLease(api, last.leaseId),
    queueLeases(api, queue.name, isWaiting),
  ]);
  const place = lease ? `, at place ${lease.position}` : '';
  const waited = `has waited ${duration(last.waitMs ?? 0)} in ${queue.name}${place}`;
  const routed = last.direct ? 'It asked for that queue.' : `The rule ${last.rule} sent it there.`;
  const summary = `Job ${jobId} ${waited}. ${routed}`;
  return { summary, ...(await explain(api, lease ?? queue, queue, listing, all)) };
}

/** Absent if it has been granted or has ended, which its job's record may not show yet. */
async function waitingLease(api: Api, leaseId: string) {
  const lease = await api.getLease({ leaseId }).catch((error) => {
    if (error instanceof SluiceError && error.status === 410) return undefined;
    throw error;
  });
  return lease?.state === 'queued' ? lease : undefined;
}

/** Where a shared capacity is full, its slots may be held in any of its queues. */
async function explain(
  api: Api,
  { reason, heldBy }: Partial<WaitReason>,
  queue: QueueStatus,
  own: Listing,
  all: QueueStatus[],
) {
  const shared = heldBy?.kind === 'capacity' && heldBy.name;
  const others = all.filter(
    (other) => other !== queue && other.capacities?.some(({ name }) => name === shared),
  );
  const theirs = await Promise.all(others.map(({ name }) => queueLeases(api, name, isWaiting)));
  const holders = [own, ...theirs].flatMap(({ leases }) =>
    leases.filter((lease) => !isWaiting(lease)),
  );
  const kept = [own, ...theirs].flatMap((listing) => listing.kept);
  const running = [queue, ...others].reduce((sum, each) => sum + each.running, 0);
  const shown =
    holders.reduce((sum, { slots }) => sum + slots, 0) +
    kept.reduce((sum, each) => sum + each.running, 0);
  const hiddenHolders = Math.max(0, running - shown);
  return { reason, holders, kept: kept.length > 0 ? kept : undefined, hiddenHolders };
}

function historyOf({ jobId, state, attempts }: JobView): string {
  const last = attempts.at(-1);
  const { queue, waitMs = 0, endCode, error } = last ?? {};
  return [
    `Job ${jobId} is not waiting. Its state is ${state}.`,
    queue && `It waited ${duration(waitMs)} in ${queue}.`,
    last && describeHold(last),
    endCode && endCode !== 'released' && `It ended with ${endCode}.`,
    error && sentence(error),
  ]
    .filter(Boolean)
    .join(' ');
}

const isWaiting = ({ state }: QueueLease) => state === 'queued';
