import { describe, expect, it } from 'vitest';
import { ask, granted, oneQueue, queued, release, renew } from '../admission/lease-calls.ts';
import { startServer } from '../admission/start-servers.ts';
import { openBundle } from '../bundles/open-bundle.ts';
import { attemptPath } from '../profiles/fixtures.ts';
import { clientOf, latch, patiently } from '../sdk/support.ts';
import { startSluice } from '../support/sluice.ts';

const inQ = (kind, limit) => ({ kind, name: 'q', limit });

async function historyOf(caller, { jobId }) {
  const [attempt] = (await caller.get(`/v1/jobs/${jobId}`)).body.attempts;
  const { findings } = (await caller.get(`${attemptPath(jobId)}/diagnosis`)).body;
  const rivals = (await caller.get(`/v1/jobs?whileWaiting=${jobId}`)).body.jobs;
  return { ...attempt, ...findings[0], rivals: rivals.map((job) => job.jobId).sort() };
}

/** Lets two seconds pass, frees what holds the waiter, and gives it its slot. */
async function grantAfter({ clock, admin }, waiter, free) {
  clock.advance(2000);
  await free();
  expect((await renew(admin, waiter)).body.state).toBe('granted');
  return historyOf(admin, waiter);
}

describe('the limit that held a job', () => {
  it('is a pause, a cap or the limit, and only the last is to be raised', async () => {
    const server = await startServer(oneQueue({ limit: 2, perUserLimit: 1 }));
    const { admin, ann, bob, clock } = server;
    await admin.post('/v1/queues/q/pause', {});
    const first = await queued(ann, { jobId: 'first' });
    expect(await grantAfter(server, first, () => admin.post('/v1/queues/q/resume'))).toMatchObject({
      heldBy: inQ('pause', 0),
      summary: expect.stringContaining('held by a pause'),
      advice: expect.stringContaining('who paused'),
      rivals: [],
    });

    const bobs = await granted(bob, { jobId: 'bobs' });
    const second = await queued(ann, { jobId: 'second' });
    expect(await grantAfter(server, second, () => release(ann, first))).toMatchObject({
      heldBy: inQ('user', 1),
      advice: expect.stringContaining('perUserLimit'),
      rivals: ['first'],
    });

    clock.advance(1);
    const third = await queued(server.as('cy'));
    expect(await grantAfter(server, third, () => release(bob, bobs))).toMatchObject({
      heldBy: inQ('queue', 2),
      limitsChanged: false,
      advice: expect.stringContaining('Raise the limit'),
      rivals: ['bobs', 'second'],
    });
    expect((await historyOf(admin, bobs)).heldBy).toBeUndefined();
    expect((await historyOf(server.as('cy'), third)).rivals).toEqual([]);
    expect((await bob.get(`/v1/jobs?whileWaiting=${third.jobId}`)).status).toBe(404);
  });

  it('is not to be raised if a pause came during the wait, or may have', async () => {
    const server = await startServer(oneQueue({ limit: 1 }));
    const { admin, ann } = server;
    const holder = await granted(ann);
    const [patient, impatient] = [await queued(ann), await queued(ann)];
    const history = await grantAfter(server, patient, async () => {
      await admin.post('/v1/queues/q/pause', {});
      await release(ann, holder);
      await release(ann, impatient);
      await admin.post('/v1/queues/q/resume');
    });
    expect(history).toMatchObject({ heldBy: inQ('queue', 1), limitsChanged: true });
    expect(history.advice).toMatch(/^A pause or a change of limits/);
    expect((await historyOf(admin, impatient)).advice).toMatch(/whether the queue was paused\.$/);
  });

  it('is those ahead while a slot is free, and is kept by a lease that times out', async () => {
    const server = await startServer(oneQueue({ limit: 2 }));
    const { ann, admin, clock } = server;
    await granted(ann);
    await queued(ann, { slots: 2 });
    const narrow = await queued(ann, { queueTimeoutSeconds: 2 });
    clock.advance(2000);
    expect((await renew(ann, narrow)).body.code).toBe('queue-timeout');
    expect(await historyOf(admin, narrow)).toMatchObject({
      heldBy: { ...inQ('queue', 2), behindOthers: true },
      summary: expect.stringContaining('those ahead'),
    });
  });

  it('is a capacity inside another, whose holders are in any of its queues', async () => {
    const queue = { direct: true, limit: 5 };
    const server = await startServer({
      queues: { q: queue, near: queue, far: queue },
      capacities: {
        all: { limit: 9, shares: { skunkworks: 1, far: 1 } },
        skunkworks: { limit: 1, shares: { q: 1, near: 1 } },
      },
    });
    const { ann, clock } = server;
    await release(ann, await granted(ann, { queue: 'near' }));
    await release(ann, await granted(ann, { jobId: 'retried', queue: 'far' }));
    const holder = await granted(ann, { jobId: 'retried', attempt: 1, queue: 'near' });
    await granted(ann, { queue: 'far' });
    clock.advance(5000);
    const waiter = await queued(ann);
    expect(await grantAfter(server, waiter, () => release(ann, holder))).toMatchObject({
      heldBy: { kind: 'capacity', name: 'skunkworks', limit: 1 },
      rivals: ['retried'],
    });
    const bundle = await openBundle(ann, waiter.jobId, { redaction: 'identifiers' });
    expect(bundle.all).not.toContain('skunkworks');
    expect(bundle.json('diagnosis.json').job.attempts[0].heldBy).toMatchObject({
      kind: 'capacity',
      limit: 1,
    });
  });

  it('is named in a bundle just when its queue is, even by a common word', async () => {
    const server = await startServer(
      oneQueue(
        { limit: 5 },
        {
          capacities: {
            all: { limit: 9, shares: { memory: 1 } },
            memory: { limit: 1, shares: { q: 1 } },
          },
        },
      ),
    );
    const { ann } = server;
    const [holder, waiter] = [await granted(ann), await queued(ann)];
    await grantAfter(server, waiter, () => release(ann, holder));
    for (const redaction of ['credentials', 'literals', 'identifiers']) {
      const bundle = await openBundle(ann, waiter.jobId, { redaction });
      const { job, findings } = bundle.json('diagnosis.json');
      const { heldBy } = job.attempts[0];
      expect(heldBy).toMatchObject({ kind: 'capacity', limit: 1 });
      expect(heldBy.name === 'memory').toBe(redaction !== 'identifiers');
      expect(findings[0].heldBy).toEqual(heldBy);
    }
  });

  it('is absent for a newcomer that was only expected to wait', async () => {
    const { ann, bob, admin } = await startServer(oneQueue({ limit: 5, perUserLimit: 1 }));
    await granted(ann);
    await queued(ann);
    const { body } = await ask(bob);
    expect([body.state, (await historyOf(admin, body)).heldBy]).toEqual(['granted', undefined]);
  });

  it('is recorded by a gateway, which sees a pause that comes during the wait', async () => {
    const server = await startSluice({ config: { queues: { SMALL: { limit: 1 } } } });
    const { admin } = server;
    const { sluice } = clientOf(server, server.service, { keepSlots: true });
    const run = (work, options) => sluice.withLease({ user: 'ann', ...options }, work);
    await Promise.all(Array.from({ length: 30 }, () => run(() => {})));
    const [done, told] = [latch(), []];
    const queries = [
      ...Array.from({ length: 8 }, () => run(() => {})),
      run(() => done.opened),
      run(() => {}, { onQueued: (place) => told.push(place) }),
    ];
    const kindTold = () => told.at(-1)?.heldBy?.kind;
    const recorded = async () => (await admin.get(`/v1/jobs/${told[0]?.jobId}`)).body.attempts?.[0];
    await expect.poll(recorded, patiently).toMatchObject({ heldBy: { kind: 'queue', limit: 1 } });
    await admin.post('/v1/queues/SMALL/pause', {});
    await expect.poll(kindTold, patiently).toBe('pause');
    done.open();
    await admin.post('/v1/queues/SMALL/resume');
    await Promise.all(queries);
    await sluice.close();
    expect(told[0].wakeKey).toBe('');
    expect(await recorded()).toMatchObject({ state: 'completed', heldBy: { kind: 'pause' } });
  });
});
