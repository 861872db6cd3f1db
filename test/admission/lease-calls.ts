import { expect } from 'vitest';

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

/** Makes `count` calls, one after another. */
export async function inTurn(count, call) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await call(index));
  return results;
}

export const atOnce = (count, call) =>
  Promise.all(Array.from({ length: count }, (_, i) => call(i)));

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

/** Waits for a grant as a well-behaved caller does. */
export async function untilGranted(caller, first, waitSeconds = 20) {
  let reply = first;
  while (reply.status === 202) {
    await new Promise((resolve) => setTimeout(resolve, reply.body.retryAfterMs));
    reply = await renew(caller, reply.body, waitSeconds);
  }
  expect([reply.status, reply.body.detail]).toEqual([200, undefined]);
  return reply.body;
}

export async function putConfig(admin, config) {
  const { headers } = await admin.get('/v1/config');
  return admin.put('/v1/config', config, { 'if-match': headers.etag });
}
