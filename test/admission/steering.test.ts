import { describe, expect, it } from 'vitest';
import { jobKey } from '../../shared/jobs/job-item.ts';
import { stillClock } from '../support/clocks.ts';
import { stallNext } from '../support/store-faults.ts';
import { granted, oneQueue, queued, release, renew, states, totals } from './lease-calls.ts';
import { startServer } from './start-servers.ts';

async function start(settings, rest = {}) {
  const server = await startServer(oneQueue(settings, rest), stillClock());
  return { ...server, cy: server.as('cy', ['sluice-admins']) };
}

const cancel = (caller, { leaseId }, body = {}) =>
  caller.post(`/v1/leases/${leaseId}/cancel`, body);

describe('canceling', () => {
  it('tells a running query to stop, and keeps its slot until it has', async () => {
    const { ann, bob } = await start({ limit: 1 });
    const [running, next] = [await granted(ann, { jobId: 'anns' }), await queued(bob)];
    const forged = { leaseId: next.leaseId.replace(next.jobId, 'anns') };
    for (const body of [{}, { ifWaiting: true }]) {
      expect((await cancel(bob, forged, body)).status).toBe(404);
    }
    expect(await states(ann, [running])).toEqual(['granted']);

    expect((await cancel(ann, running)).status).toBe(200);
    expect((await renew(ann, running)).body.detail).toContain('canceled by ann');
    expect(await states(bob, [next])).toEqual(['queued']);
    await release(ann, running);
    expect(await states(bob, [next])).toEqual(['granted']);
    expect((await ann.get('/v1/jobs/anns')).body.state).toBe('canceled');
  });

  it.each([0, 10])('ends only a waiter with ifWaiting (lookahead %i)', async (lookahead) => {
    const { ann, admin } = await start({ limit: 1, lookahead });
    const [first, second, third] = [await granted(ann), await queued(ann), await queued(ann)];
    // The second now holds the slot, though its record has not heard of that.
    await release(ann, first);
    const refusals = [
      await cancel(ann, second, { ifWaiting: true }),
      await admin.post(`/v1/leases/${second.leaseId}/revoke`, { ifWaiting: true, force: true }),
    ];
    expect(refusals.map(({ body }) => body.code)).toEqual(['lease-granted', 'lease-granted']);
    expect((await cancel(ann, third, { ifWaiting: true })).status).toBe(200);
    expect((await cancel(ann, third, { ifWaiting: true })).status).toBe(200);
    expect(await states(ann, [second, third])).toEqual(['granted', 'revoked']);
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
  });

  it('spares a waiter that starts while it is being canceled', async () => {
    const { ann, proxy } = await start({ limit: 1 });
    const [first, second] = [await granted(ann), await queued(ann)];
    const ending = stallNext(proxy, 'record.endUngranted');
    const canceling = cancel(ann, second, { ifWaiting: true });
    await ending.reached;
    await release(ann, first);
    expect(await states(ann, [second])).toEqual(['granted']);
    await ending.resume();
    expect((await canceling).body.code).toBe('lease-granted');
    expect(await states(ann, [second])).toEqual(['granted']);
  });

  it('never frees a slot that is in use with ifWaiting, even by force', async () => {
    const { ann, bob, admin } = await start({ limit: 1 });
    const [running, next] = [await granted(ann), await queued(bob)];
    await cancel(ann, running);
    await admin.post(`/v1/leases/${running.leaseId}/revoke`, { ifWaiting: true, force: true });
    expect(await states(bob, [next])).toEqual(['queued']);
  });

  it.each([0, 10])(
    'leaves the count right when cancels race a release (lookahead %i)',
    async (lookahead) => {
      const { ann } = await start({ limit: 1, lookahead });
      for (const body of [{}, { ifWaiting: true }]) {
        const [first, second, third] = [await granted(ann), await queued(ann), await queued(ann)];
        await Promise.all([
          cancel(ann, second, body),
          release(ann, first),
          cancel(ann, second, body),
          cancel(ann, first, body),
        ]);
        expect(await states(ann, [second, third])).not.toEqual(['granted', 'granted']);
        await release(ann, second);
        expect(await states(ann, [third])).toEqual(['granted']);
        expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
        await release(ann, third);
      }
    },
  );

  it('ends a waiter whose record is full', async () => {
    const { ann, platform } = await start({ limit: 1 });
    await granted(ann);
    const waiter = await queued(ann, { label: 'x'.repeat(256) });
    await fillRecord(platform.table, waiter.jobId);
    expect((await cancel(ann, waiter, { ifWaiting: true })).status).toBe(200);
    expect(await states(ann, [waiter])).toEqual(['revoked']);
  });
});

/** Pads a job's record until the table refuses another byte. */
async function fillRecord(table, jobId) {
  const item = await table.get(jobKey(jobId));
  for (let size = 0, step = 2 ** 18; step >= 1; step /= 2) {
    const padded = { ...item, padding: 'x'.repeat(size + step) };
    if (await table.put(padded).catch(() => false)) size += step;
  }
}

it("keeps each admin's pause and reason, with its time, until the queue is resumed", async () => {
  const { admin, cy, ann, clock } = await start({ limit: 1 });
  const at = () => new Date(clock.now()).toISOString();
  const first = { by: 'cy', at: at(), reason: 'upgrade' };
  await cy.post('/v1/queues/q/pause', { reason: 'upgrade' });
  clock.advance(1000);
  await cy.post('/v1/queues/q/pause', {});
  await admin.post('/v1/queues/q/pause', {});
  await admin.post('/v1/queues/q/pause', { reason: 'disk' });
  expect(await totals(ann)).toMatchObject({
    pauseReason: 'upgrade',
    pauses: [first, { at: at(), reason: 'disk' }],
  });
  expect((await admin.post('/v1/queues/q/resume', {})).body.pauses).toBeUndefined();
  await granted(ann);
});

describe('changing limits', () => {
  const capacities = {
    inner: { limit: 1, shares: { q: 2 } },
    all: { limit: 9, shares: { inner: 3 } },
  };
  const change = (caller, ...changes) =>
    caller.post('/v1/config/queues/q/limits', {
      changes: changes.map(([path, from, to]) => ({ path, from, to })),
    });

  it('grants at once, and changes nothing else', async () => {
    const { admin, ann } = await start({ limit: 1, maxQueued: 5 }, { capacities });
    const leases = [await granted(ann), await queued(ann)];
    const config = (await admin.get('/v1/config')).body;
    const before = structuredClone(config);
    const { body } = await change(
      admin,
      ['queues.q.limit', 1, 2],
      ['queues.q.maxQueued', 5, null],
      ['queues.q.perUserLimit', null, 2],
      ['capacities.inner.limit', 1, 4],
    );
    expect(body.warnings).toEqual([expect.stringContaining('perUserLimit: has no effect')]);
    expect(await states(ann, leases)).toEqual(['granted', 'granted']);
    config.queues.q = { direct: true, limit: 2, perUserLimit: 2 };
    config.capacities.inner.limit = 4;
    expect((await admin.get('/v1/config')).body).toEqual(config);
    expect((await admin.get('/v1/config/versions/1')).body.config).toEqual(before);
    expect((await admin.get('/v1/config/versions/2')).body.config).toEqual(config);
    expect(await totals(ann)).toMatchObject({
      weight: 2,
      capacities: [{ name: 'inner', limit: 4, weight: 3 }, { name: 'all' }],
    });
  });

  it('warns of a capacity that can grant nothing', async () => {
    const { admin } = await start({ limit: 1 }, { capacities });
    const { body } = await change(admin, ['capacities.all.limit', 9, 0]);
    expect(body.warnings).toEqual(['capacities.all.limit: at 0, nothing is granted']);
  });

  it("loses no other admin's change, even one that lands between its read and its write", async () => {
    const { admin, cy, proxy } = await start({ limit: 1 });
    async function race(own, other) {
      const write = stallNext(proxy, 'config.replace');
      const changing = change(admin, own);
      await write.reached;
      await change(cy, other);
      await write.resume();
      return changing;
    }
    const merged = await race(['queues.q.limit', 1, 2], ['queues.q.maxQueued', null, 7]);
    expect(merged.body.limits).toMatchObject({ 'queues.q.limit': 2, 'queues.q.maxQueued': 7 });
    expect((await race(['queues.q.limit', 2, 3], ['queues.q.limit', 2, 5])).body).toMatchObject({
      code: 'stale-config',
      detail: expect.stringMatching(/queues.q.limit is 5 now.* cy changed/),
    });
    const repeat = await change(admin, ['queues.q.limit', 2, 5]);
    expect([repeat.status, repeat.body.author]).toEqual([200, 'cy']);
  });

  it('refuses other settings, and values that a document may not have', async () => {
    const { admin } = await start({ limit: 1 });
    for (const [refused, cause] of [
      [['queues.SMALL.limit', 100, 1], 'must be one of queues.q.limit'],
      [['queues.q.limit', 1, null], 'must be a number'],
      [['queues.q.maxQueued', null, 2], 'queues.q.maxQueued is there twice'],
      [['queues.q.limit', 1, 201], 'at most 200'],
      [['queues.q.perUserLimit', null, 0], 'queues.q.perUserLimit'],
    ]) {
      const { status, body } = await change(admin, ['queues.q.maxQueued', null, 1], refused);
      expect([status, body.detail]).toEqual([400, expect.stringContaining(cause)]);
    }
    expect((await totals(admin)).maxQueued).toBeUndefined();
  });
});
