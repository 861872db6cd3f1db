import type { QueuePause, QueueStatus } from '../../../shared/api/queue-routes.ts';
import { placesCaveat, queueTerms } from '../../../shared/api/queue-wording.ts';
import type { Api } from '../../sdk/api.ts';
import { connect, type ServerOptions } from '../connect.ts';
import { Failure } from '../failure.ts';
import { duration, sentence, table, timeSince } from '../format.ts';
import { show } from '../terminal.ts';
import { findJob, keptSection, leaseTable, queueLeases } from './queue-leases.ts';
import { type RoutingOptions, routingFields } from './routing.ts';

export async function listQueues(name: string | undefined, options: ServerOptions): Promise<void> {
  const { api } = await connect(options);
  if (name === undefined) {
    return show(options, await api.listQueues(), ({ queues }) => queueTable(queues));
  }
  const [queue, { leases, kept, places }] = await Promise.all([
    api.getQueue({ name }),
    queueLeases(api, name),
  ]);
  const caveat = placesCaveat(places);
  show(options, { ...queue, leases, kept, places }, () => [
    ...queueTable([queue]),
    ...(leases.length > 0 ? ['', ...leaseTable(leases)] : []),
    ...(caveat ? [caveat] : []),
    ...keptSection(kept),
  ]);
}

export async function pause(name: string, options: ServerOptions & { reason?: string }) {
  const { api } = await connect(options);
  const queue = await api.pauseQueue({ name, reason: options.reason });
  show(options, queue, ({ running, queued, pauses = [] }) => [
    `${name} is paused, with ${running} running and ${queued} waiting.`,
    ...pauses.map((each) => sentence(`It was ${pauseNote(each)}`)),
  ]);
}

export async function resume(name: string, options: ServerOptions): Promise<void> {
  const { api } = await connect(options);
  show(options, await api.resumeQueue({ name }), () => [`${name} grants slots again.`]);
}

export async function revoke(
  id: string,
  options: ServerOptions & { reason?: string; force?: boolean; ifWaiting?: boolean },
): Promise<void> {
  const { api } = await connect(options);
  const { reason, force, ifWaiting } = options;
  const leaseId = (await leaseOfJob(api, id)) ?? id;
  show(options, await api.revoke({ leaseId, reason, force, ifWaiting }), () => [
    force
      ? 'Revoked. Its slot is free, though its query may run until its next renewal.'
      : 'Revoked. Its holder hears of that at its next renewal, and then frees the slot.',
  ]);
}

export async function cancel(
  id: string,
  options: ServerOptions & { ifWaiting?: boolean },
): Promise<void> {
  const { api } = await connect(options);
  const leaseId = (await leaseOfJob(api, id)) ?? id;
  show(options, await api.cancel({ leaseId, ifWaiting: options.ifWaiting }), () => [
    'Canceled. The program that sent it hears of that at its next renewal, and stops it.',
  ]);
}

export async function explain(options: ServerOptions & RoutingOptions): Promise<void> {
  const { api } = await connect(options);
  show(options, await api.explain(routingFields(options)), (route) => [
    route.queue === null
      ? `The rule ${route.rule} rejects it: ${sentence(route.reject ?? '')}`
      : `The rule ${route.rule} sends it to ${route.queue}, at priority ${route.priority}.`,
    ...(route.slots > 1 ? [`It takes ${route.slots} slots.`] : []),
    sentence(route.why),
    ...route.skipped.map(({ rule, why }) => `Not ${rule}: ${sentence(why)}`),
  ]);
}

/** A lease that was revoked without force has ended, and yet may hold its slot. */
async function leaseOfJob(api: Api, jobId: string): Promise<string | undefined> {
  const job = await findJob(api, jobId);
  if (!job) return undefined;
  const leased = job.attempts.filter(({ leaseId }) => leaseId);
  const attempt =
    leased.findLast(({ endCode }) => !endCode) ??
    leased.findLast(({ endCode }) => endCode === 'revoked');
  if (attempt) return attempt.leaseId;
  throw new Failure(
    `Job ${jobId} neither waits for a slot nor holds one. Its state is ${job.state}.`,
  );
}

function queueTable(queues: QueueStatus[]): string[] {
  return table(queues, {
    QUEUE: ({ name }) => name,
    RUNNING: ({ running }) => running,
    LIMIT: ({ limit }) => limit,
    WAITING: ({ queued }) => queued,
    OLDEST: ({ oldestWaitMs }) => (oldestWaitMs > 0 ? duration(oldestWaitMs) : undefined),
    NOTES: notesOn,
  });
}

function notesOn(queue: QueueStatus): string {
  return [...(queue.pauses ?? []).map(pauseNote), ...queueTerms(queue)].join('; ');
}

function pauseNote({ by, at, reason }: QueuePause): string {
  return `paused by ${by}${at ? ` ${timeSince(at)} ago` : ''}${reason ? `: ${reason}` : ''}`;
}
