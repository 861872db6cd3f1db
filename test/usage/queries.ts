import { randomUUID } from 'node:crypto';
import { LogBatcher } from '../../clients/sdk/query-log/log-batcher.ts';

/** The batches that a gateway would send for these queries, had they ended at `time`. */
export function batchesOf(queries, time, options = {}) {
  const batcher = new LogBatcher({ clock: { now: () => time }, newId: randomUUID, ...options });
  for (const query of queries) {
    batcher.add({ user: 'ann', queue: 'q', state: 'completed', waitMs: 0, runMs: 10, ...query });
  }
  const batches = [];
  while (batcher.dueAt < Infinity) {
    batches.push(batcher.take({ flush: true }));
    batcher.acknowledge(batches.at(-1));
  }
  return batches;
}

export async function sendLog(service, queries, time) {
  for (const log of batchesOf(queries, time)) {
    const { status, text } = await service.post('/v1/sync', {
      gateway: randomUUID(),
      holder: 'h',
      log,
    });
    if (status !== 200) throw new Error(text);
  }
}

/** One figure of each row of a usage reply, by key. */
export const column = ({ rows }, name = 'queries') =>
  Object.fromEntries(rows.map((row) => [row.key, row[name]]));

export const usage = async (caller, query = '') => (await caller.get(`/v1/usage?${query}`)).body;
