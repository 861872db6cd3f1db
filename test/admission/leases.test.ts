import { describe, expect, it } from 'vitest';
import { sleepersClock } from '../support/clocks.ts';
import { everyPage } from '../support/every-page.ts';
import { startSluice } from '../support/sluice.ts';
import {
  ask,
  atOnce,
  granted,
  inTurn,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  states,
  totals,
} from './lease-calls.ts';
import { patiently } from './start-servers.ts';

async function start(settings) {
  const sluice = await startSluice({ config: oneQueue(settings), clock: sleepersClock() });
  return { ...sluice, ann: sluice.as('ann'), bob: sluice.as('bob') };
}

describe('a lease', () => {
  it('is granted while there are slots, and then waits with a position and a reason', async () => {
    const { ann } = await start({ limit: 2 });
    expect(await granted(ann, { jobId: 'j1' })).toMatchObject({
      jobId: 'j1',
      attempt: 0,
      queue: 'q',
    });
    await granted(ann);
    const waiters = await inTurn(30, () => queued(ann));
    expect(waiters.map(({ position }) => position)).toEqual(waiters.map((_, i) => i + 1));
    expect(waiters[29].reason).toBe('queues.q.limit: the queue may run 2 at once');
    expect(await totals(ann)).toMatchObject({ limit: 2, running: 2, queued: 30, paused: false });
  });

  it('is granted during its held call when a slot is released', async () => {
    const { ann, bob } = await start({ limit: 1 });
    const first = await granted(ann);
    const held = ask(bob, { waitSeconds: 20 });
    await expect.poll(async () => (await totals(ann)).queued, patiently).toBe(1);
    await release(ann, first);
    expect((await held).body).toMatchObject({ state: 'granted' });
  });

  it('is named by the release that gives it a slot', async () => {
    for (const lookahead of [10, 0]) {
      const { ann } = await start({ limit: 1, lookahead });
      const [holder, next, later] = [await granted(ann), await queued(ann), await queued(ann)];
      const woken = (await release(ann, holder)).body.granted.map(({ wakeKey }) => wakeKey);
      expect(woken).toEqual([next.wakeKey]);
      expect(await states(ann, [next, later])).toEqual(['granted', 'queued']);
    }
  });

  it.each([0, 10])('gives up its place when it is cancelled (lookahead %i)', async (lookahead) => {
    const { ann } = await start({ limit: 1, lookahead });
    const [holder, first, second] = [await granted(ann), await queued(ann), await queued(ann)];
    expect((await ann.delete(`/v1/leases/${first.leaseId}`)).status).toBe(200);
    expect((await renew(ann, second)).body.position).toBe(1);
    await release(ann, holder);
    expect(await states(ann, [first, second])).toEqual(['released', 'granted']);
  });

  it.each([0, 10])('ends a held call when it is cancelled (lookahead %i)', async (lookahead) => {
    const { ann } = await start({ limit: 1, lookahead });
    const [, waiter] = [await granted(ann), await queued(ann)];
    const held = renew(ann, waiter, 20);
    await renew(ann, waiter);
    await release(ann, waiter);
    expect((await held).body.code).toBe('released');
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
  });

  it.each([0, 10])('times out in the queue (lookahead %i)', async (lookahead) => {
    const { ann, clock } = await start({ limit: 1, lookahead, queueTimeoutSeconds: 20 });
    const [holder, waiter] = [await granted(ann, { ttlSeconds: 100 }), await queued(ann)];
    expect((await ask(ann, { queueTimeoutSeconds: 0 })).body.code).toBe('queue-timeout');
    const held = await ask(ann, { queueTimeoutSeconds: 0.2, waitSeconds: 20 });
    expect(held).toMatchObject({ status: 410, body: { code: 'queue-timeout' } });
    clock.advance(20_000);
    expect((await ann.get(`/v1/leases/${waiter.leaseId}`)).body.code).toBe('queue-timeout');
    expect((await renew(ann, waiter)).body.detail).toContain('q had no slot within 20 s');
    await release(ann, holder);
    await granted(ann, { queueTimeoutSeconds: 0 });
  });

  it('lives on while it is renewed, and is lost when it is not', async () => {
    const { ann, bob, clock } = await start({ limit: 1 });
    const holder = await granted(ann, { ttlSeconds: 20 });
    for (let times = 0; times < 5; times++) {
      clock.advance(12_000);
      expect((await renew(ann, holder)).body.expiresInMs).toBe(20_000);
    }
    const waiter = await queued(bob);
    clock.advance(21_100);
    expect((await renew(bob, waiter)).body.state).toBe('granted');
    expect(await renew(ann, holder)).toMatchObject({
      status: 410,
      body: { code: 'lease-expired' },
    });
  });

  it("takes a dead holder's slot during a held call, with no other request", async () => {
    const { ann, bob } = await start({ limit: 1 });
    await granted(ann, { ttlSeconds: 2 });
    expect((await ask(bob, { waitSeconds: 20 })).body.state).toBe('granted');
  });

  it('is not refused for a line that only dead waiters fill', async () => {
    const { ann, clock } = await start({ limit: 1, maxQueued: 1, lookahead: 0 });
    await granted(ann, { ttlSeconds: 100 });
    await queued(ann);
    clock.advance(32_000);
    await queued(ann);
  });

  it('expires even if nobody wants its slot', async () => {
    const { ann, clock } = await start({ limit: 1 });
    const holder = await granted(ann);
    clock.advance(32_000);
    expect((await ann.get(`/v1/leases/${holder.leaseId}`)).body.code).toBe('lease-expired');
    expect(await totals(ann)).toMatchObject({ running: 0 });
    expect((await renew(ann, holder)).body.code).toBe('lease-expired');
  });
});

describe('a repeated request', () => {
  it('changes nothing, for a holder, a waiter in the gate or a ticket', async () => {
    const { ann } = await start({ limit: 1, lookahead: 1 });
    const jobs = ['holder', 'inside', 'outside'];
    const send = () => inTurn(3, async (i) => (await ask(ann, { jobId: jobs[i] })).body);
    const gist = ({ leaseId, state, position }) => ({ leaseId, state, position });
    const first = await send();
    expect((await send()).map(gist)).toEqual(first.map(gist));
    expect(await states(ann, [...first, ...first])).toEqual(
      [...first, ...first].map((l) => l.state),
    );
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 2 });

    for (const outcome of ['completed', 'failed']) {
      expect((await release(ann, first[0], { outcome })).status).toBe(200);
    }
    expect(await states(ann, first)).toEqual(['released', 'granted', 'queued']);
  });

  it('takes one slot when it is sent many times at once', async () => {
    const { ann } = await start({ limit: 5 });
    const replies = await atOnce(20, () => granted(ann, { jobId: 'j' }));
    expect(new Set(replies.map(({ leaseId }) => leaseId)).size).toBe(1);
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
  });

  it('does not bring a lease back once it has ended', async () => {
    const { ann, clock } = await start({ limit: 2 });
    await release(ann, await granted(ann, { jobId: 'done' }));
    const lost = await granted(ann, { jobId: 'lost' });
    clock.advance(32_000);
    await renew(ann, lost);
    expect((await ask(ann, { jobId: 'done' })).body.code).toBe('released');
    expect((await ask(ann, { jobId: 'lost' })).body.code).toBe('lease-expired');
    expect(await totals(ann)).toMatchObject({ running: 0 });
    await granted(ann, { jobId: 'lost', attempt: 1 });
  });

  it('keeps its lease when the queue can no longer be asked for', async () => {
    const { ann, bob, admin } = await start({ limit: 2 });
    const { leaseId } = await granted(ann, { jobId: 'j' });
    await putConfig(admin, oneQueue({ limit: 2, direct: false }));
    expect(await granted(ann, { jobId: 'j' })).toMatchObject({ leaseId });
    expect([
      (await ask(ann, { jobId: 'k' })).status,
      (await ask(bob, { jobId: 'j' })).status,
    ]).toEqual([403, 403]);
  });

  it('is refused from another holder, so two workers never share a slot', async () => {
    const { ann } = await start({ limit: 2 });
    const lease = await granted(ann, { jobId: 'j', holder: 'host-1' });
    expect(await ask(ann, { jobId: 'j', holder: 'host-2' })).toMatchObject({
      status: 409,
      body: { code: 'holder-conflict' },
    });
    expect(await states(ann, [lease])).toEqual(['granted']);
  });
});

describe("a lease's record", () => {
  it('holds no credential from any field, and still tells holders apart', async () => {
    const { ann, admin } = await start({ limit: 1 });
    const text = (secret) => `password=${secret}`;
    const fields = Object.fromEntries(
      ['holder', 'queryType', 'source', 'tag', 'label', 'engine', 'sql'].map((name) => [
        name,
        text('hunter2'),
      ]),
    );
    const lease = await granted(ann, { jobId: 'j', ...fields, tags: [text('hunter2')] });
    expect((await ask(ann, { jobId: 'j', holder: text('other') })).status).toBe(409);
    await release(ann, lease, { outcome: 'failed', error: text('hunter2') });
    const { text: history } = await admin.get('/v1/jobs/j');
    expect([history.includes('password=****'), history.includes('hunter2')]).toEqual([true, false]);
  });
});

describe("another user's lease", () => {
  it('can be neither seen, renewed nor ended', async () => {
    const { ann, bob } = await start({ limit: 1 });
    const lease = await granted(ann, { jobId: 'j' });
    const path = `/v1/leases/${lease.leaseId}`;
    for (const reply of [
      await bob.get(path),
      await renew(bob, lease),
      await release(bob, lease),
      await bob.delete(path),
    ]) {
      expect(reply).toMatchObject({ status: 404, body: { code: 'not-found' } });
    }
    expect(await states(bob, [lease])).toEqual(['not-found']);
    expect((await bob.get('/v1/queues/q/leases')).body.leases).toEqual([]);
    expect(await states(ann, [lease])).toEqual(['granted']);
  });

  it("is out of reach of an id that joins its job to the caller's own digest", async () => {
    const { ann, bob } = await start({ limit: 2 });
    const lease = await granted(ann, { jobId: 'anns' });
    const forged = {
      leaseId: (await granted(bob, { jobId: 'bobs' })).leaseId.replace('bobs', 'anns'),
    };
    expect((await renew(bob, forged)).status).toBe(404);
    await release(bob, forged);
    expect(await states(ann, [lease])).toEqual(['granted']);
  });

  it('is open to a service, which may also allocate for a user', async () => {
    const { ann, service } = await start({ limit: 2 });
    const lease = await granted(service, { user: 'ann', groups: ['etl'] });
    expect(await states(ann, [lease])).toEqual(['granted']);
    await release(service, lease);
    expect(await states(ann, [lease])).toEqual(['released']);
    expect((await ask(ann, { user: 'bob' })).status).toBe(403);
    expect((await ask(ann, { groups: ['sluice-admins'] })).status).toBe(403);
  });
});

describe('renewing many', () => {
  it('is held until one that waits is granted', async () => {
    const { ann, bob } = await start({ limit: 2 });
    const [mine, other] = [await granted(ann), await granted(bob)];
    const leaseIds = [mine, await queued(ann), await queued(ann)].map(({ leaseId }) => leaseId);
    const held = ann.post('/v1/leases/renew', { leaseIds, waitSeconds: 20 });
    await release(bob, other);
    expect((await held).body.leases.map(({ state }) => state)).toEqual([
      'granted',
      'granted',
      'queued',
    ]);
  });

  it('answers at once, for each lease, if any has ended or is unknown', async () => {
    const { ann } = await start({ limit: 1 });
    const [done, , waiter] = [await granted(ann), await queued(ann), await queued(ann)];
    await release(ann, done);
    const leaseIds = [done.leaseId, waiter.leaseId, 'nonsense'];
    const { body } = await ann.post('/v1/leases/renew', { leaseIds, waitSeconds: 25 });
    expect(body.leases).toMatchObject([
      { code: 'released', status: 410 },
      { position: 1 },
      { code: 'not-found' },
    ]);
    expect(body.leases[1].heldMs).toBe(0);
  });
});

describe("a queue's listing", () => {
  it.each([1, 7, 100])('gives holders, then waiters in order, in pages of %i', async (limit) => {
    const { ann, admin } = await start({ limit: 3, lookahead: 4 });
    const leases = await inTurn(16, async () => (await ask(ann, { label: '<b>' })).body);
    const pages = await everyPage(admin, `/v1/queues/q/leases?limit=${limit}`);
    const listed = pages.flatMap((page) => page.leases);
    const gist = ({ leaseId, state, position, reason }) => ({ leaseId, state, position, reason });
    expect(listed.map(gist)).toEqual(leases.map(gist));
    expect(listed[0]).toMatchObject({ user: 'ann', label: '<b>', revoked: false });
  });

  it('says how long the oldest waiter has waited', async () => {
    for (const lookahead of [0, 10]) {
      const { ann, clock } = await start({ limit: 1, lookahead });
      await granted(ann);
      expect((await totals(ann)).oldestWaitMs).toBe(0);
      await queued(ann);
      clock.advance(9000);
      await queued(ann);
      expect((await totals(ann)).oldestWaitMs).toBe(9000);
    }
  });
});
