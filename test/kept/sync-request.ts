import { randomUUID } from 'node:crypto';

/** A call that has every part: a slot is asked for, a job is recorded and a query is logged. */
export function syncRequest(queue = 'REFLECTION_SMALL') {
  const now = Date.now();
  const load = { running: 0, waiting: 1, oldestWaitMs: 5, meanRunMs: 5, jobIds: [] };
  const slots = { held: [], asks: [{ slot: 1, arrivedAt: now }], spares: [], withdrawn: [] };
  const job = { jobId: randomUUID(), request: { user: 'ann' }, queue, rule: 'direct', priority: 0 };
  return {
    gateway: randomUUID(),
    holder: 'gateway-1',
    slots: {
      ...{ call: 0, nextSlot: 2, revision: 0, ttlSeconds: 2, report: true, heard: [] },
      classes: [{ queue, priority: 0, ...load, ...slots, timedOut: 0, longestWaitMs: 0 }],
    },
    jobs: [{ ...job, createdAt: now, ending: { at: now, code: 'released' }, isStored: false }],
    log: {
      ...{ format: 1, id: randomUUID(), startsAt: now },
      kinds: [{ user: 'ann', queue, state: 'completed', shape: 'one' }],
      queries: [[0, 0, 0, 5]],
      shapes: [{ id: 'one', text: 'select ?' }],
    },
  };
}
