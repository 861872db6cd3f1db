import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';

export { atOnce, inTurn } from '../support/repeat.ts';

/** A configuration with one queue, `q`, that callers ask for by name. */
export const oneQueue = (settings, rest = {}) => ({
  queues: { q: { direct: true, ...settings } },
  ...rest,
});

/** Allocates in `q` without waiting. */
export const ask = (caller, fields = {}) =>
  caller.post('/v1/leases', { queue: 'q', waitSeconds: 0, ...fields });

export const renew = (caller, lease, waitSeconds = 0) =>
  caller.post(`/v1/leases/${lease.leaseId}/renew`, { waitSeconds });

export const release = (caller, lease, body = {}) =>
  caller.post(`/v1/leases/${lease.leaseId}/release`, body);

export async function granted(caller, fields = {}) {
  const { status, body } = await ask(caller, fields);
  expect([status, body.state ?? body.detail]).toEqual([200, 'granted']);
  return body;
}

export async function queued(caller, fields = {}) {
  const { status, body } = await ask(caller, fields);
  expect([status, body.state ?? body.detail]).toEqual([202, 'queued']);
  return body;
}

export const totals = async (caller, name = 'q') => (await caller.get(`/v1/queues/${name}`)).body;

/** The state of each lease, or the code that it ended with, after renewing them all. */
export async function states(caller, leases) {
  const leaseIds = leases.map(({ leaseId }) => leaseId);
  const { body } = await caller.post('/v1/leases/renew', { leaseIds, waitSeconds: 0 });
  return body.leases.map(({ state, code }) => state ?? code);
}

/** The leases that hold a slot in a queue, as an admin sees them. */
export async function holders(admin, name = 'q') {
  const { running } = await totals(admin, name);
  if (running === 0) return [];
  return (await admin.get(`/v1/queues/${name}/leases?limit=${running}`)).body.leases;
}

/** Allocates and waits as a well-behaved caller does: it comes back when told, and repeats after a 503. */
export async function untilGranted(caller, waitSeconds) {
  const jobId = randomUUID();
  let lease;
  while (lease?.state !== 'granted') {
    const reply = await (lease
      ? renew(caller, lease, waitSeconds)
      : ask(caller, { jobId, waitSeconds }));
    expect([200, 202, 503], reply.body.detail).toContain(reply.status);
    if (reply.status !== 503) lease = reply.body;
    await delay(lease?.retryAfterMs ?? 0);
  }
  return lease;
}

export async function putConfig(admin, config) {
  const { headers } = await admin.get('/v1/config');
  return admin.put('/v1/config', config, { 'if-match': headers.etag });
}
