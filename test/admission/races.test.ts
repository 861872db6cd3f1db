import { describe, expect, it } from 'vitest';
import { isWrite } from '../support/shared-store.ts';
import {
  failEach,
  gateWrite,
  loseNextReply,
  matching,
  onPartition,
  recordWrite,
  requestsOf,
  stallNext,
} from '../support/store-faults.ts';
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
import { patiently, startServer, startTwoServers } from './start-servers.ts';

describe('races in the protocol', () => {
  it("takes its entry out when the record shows that the job is another user's", async () => {
    const { ann, bob } = await startTwoServers({ limit: 2 });
    const lease = await granted(ann, { jobId: 'j' });
    for (const attempt of [0, 1]) {
      expect(await ask(bob, { jobId: 'j', attempt })).toMatchObject({
        status: 409,
        body: { code: 'job-conflict' },
      });
    }
    expect(await totals(ann)).toMatchObject({ running: 1 });
    expect(await states(ann, [lease])).toEqual(['granted']);
  });

  it("gives another user's try at the same job an entry of its own, and never the owner's", async () => {
    const { ann, bob, proxy } = await startTwoServers({ limit: 2 });
    const record = stallNext(proxy, recordWrite);
    const refused = ask(bob, { jobId: 'j' });
    await record.reached;
    await expect.poll(async () => (await totals(ann)).running, patiently).toBe(1);
    const lease = await granted(ann, { jobId: 'j' });
    await record.resume();
    expect((await refused).body.code).toBe('job-conflict');
    expect(await states(ann, [lease])).toEqual(['granted']);
    expect(await totals(ann)).toMatchObject({ running: 1 });
  });

  it('leaves no ticket of a waiter that gets its slot while a pause is filing one', async () => {
    const { ann, ann2, admin, proxy } = await startTwoServers({ limit: 1 });
    const [holder, waiter] = [await granted(ann), await queued(ann)];
    const filing = stallNext(proxy, 'ticket.put');
    const pausing = admin.post('/v1/queues/q/pause', {});
    await filing.reached;
    await release(ann2, holder);
    const next = await queued(ann2);
    await release(ann2, waiter);
    await filing.resume();
    expect((await pausing).status).toBe(200);
    expect(await totals(ann)).toMatchObject({ running: 0, queued: 1 });
    await admin.post('/v1/queues/q/resume', {});
    expect(await states(ann, [next])).toEqual(['granted']);
  });

  it('follows the record when a rule changes between two tries of one allocate', async () => {
    const { ann, admin } = await startTwoServers({ limit: 1 });
    const send = () => ann.post('/v1/leases', { jobId: 'j', cost: 1 });
    const { leaseId } = (await send()).body;
    for (const rule of [{ queue: 'q' }, { reject: 'No' }]) {
      await putConfig(admin, oneQueue({ limit: 1 }, { rules: [{ name: 'new', ...rule }] }));
      expect((await send()).body).toMatchObject({ leaseId, queue: 'SMALL', state: 'granted' });
      expect([await totals(ann), await totals(ann, 'SMALL')]).toMatchObject([
        { running: 0 },
        { running: 1 },
      ]);
    }
  });

  it.each([0, 1])(
    'cancels a ticket that a refill is moving at that moment (%i behind it)',
    async (behind) => {
      const { ann, ann2, proxy } = await startTwoServers({ limit: 1, lookahead: 0 });
      const [holder, leaver] = [await granted(ann), await queued(ann)];
      const others = await inTurn(behind, () => queued(ann));
      const refill = stallNext(proxy, 'gate.refill');
      const releasing = release(ann, holder);
      await refill.reached;
      await release(ann2, leaver);
      await refill.resume();
      await releasing;
      expect(await totals(ann)).toMatchObject({ running: behind, queued: 0 });
      expect(await states(ann, [leaver, ...others])).toEqual([
        'released',
        ...others.map(() => 'granted'),
      ]);
    },
  );

  it.each([
    ['a release', ({ ann2 }, holder) => release(ann2, holder), 1],
    ['a raised limit', ({ admin }) => putConfig(admin, oneQueue({ limit: 2 })), 2],
  ])(
    'does not time out a waiter that has got its slot since the snapshot, by %s',
    async (_, makeRoom, running) => {
      const servers = await startTwoServers({ limit: 1 });
      const { ann, proxy } = servers;
      const holder = await granted(ann);
      const removal = stallNext(proxy, 'gate.removeWaiter');
      const tryOnce = ask(ann, { queueTimeoutSeconds: 0, ttlSeconds: 2 });
      await removal.reached;
      await makeRoom(servers, holder);
      await removal.resume();
      expect((await tryOnce).body.state).toBe('granted');
      expect(await totals(ann)).toMatchObject({ running });
    },
  );

  it('keeps running queries when the limit is lowered, and admits none until they fit', async () => {
    const { ann, admin } = await startTwoServers({ limit: 4 });
    const leases = await inTurn(6, async () => (await ask(ann)).body);
    await putConfig(admin, oneQueue({ limit: 2 }));
    expect(await states(ann, leases)).toEqual([...Array(4).fill('granted'), 'queued', 'queued']);
    await release(ann, leases[0]);
    await release(ann, leases[2]);
    expect(await states(ann, leases.slice(3))).toEqual(['granted', 'queued', 'queued']);
    await release(ann, leases[1]);
    expect(await states(ann, leases.slice(3))).toEqual(['granted', 'granted', 'queued']);
  });

  it.each([
    ['before the gate is frozen', gateWrite],
    ['while the gate is frozen', 'gate.rewrite'],
  ])('upgrades a gate that a change of configuration left behind %s', async (_when, write) => {
    const { ann, ann2, admin, proxy, clock } = await startTwoServers({ limit: 1 });
    const [, waiter] = [await granted(ann), await queued(ann)];
    const mend = failEach(proxy, write);
    expect((await putConfig(admin, oneQueue({ limit: 3 }))).status).toBe(503);
    mend();
    clock.advance(5000);
    await granted(ann2);
    await queued(ann2);
    expect(await states(ann, [waiter])).toEqual(['granted']);
  });

  it('does not let a late freeze take a gate back to an earlier limit', async () => {
    const { ann, admin, another, proxy } = await startTwoServers({ limit: 1 });
    await granted(ann);
    await queued(ann);
    const freeze = stallNext(proxy, 'gate.freeze');
    const raising = putConfig(admin, oneQueue({ limit: 2 }));
    await freeze.reached;
    await putConfig((await another()).admin, oneQueue({ limit: 1 }));
    await freeze.resume();
    await raising;
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 1 });
  });

  it('stores only one of two configurations that replace the same one', async () => {
    const { admin, another, proxy } = await startTwoServers({ limit: 1 });
    const write = stallNext(proxy, 'config.replace');
    const late = putConfig(admin, oneQueue({ limit: 2 }));
    await write.reached;
    await putConfig((await another()).admin, oneQueue({ limit: 3 }));
    await write.resume();
    expect([(await late).body.code, (await totals(admin)).limit]).toEqual(['stale-config', 3]);
  });

  it('does not let a late renewal shorten a lease', async () => {
    const { ann, ann2, bob, proxy, clock } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann, { ttlSeconds: 100 });
    clock.advance(60_000);
    const write = stallNext(proxy, 'gate.extend');
    const late = renew(ann, holder);
    await write.reached;
    clock.advance(30_000);
    await renew(ann2, holder);
    await write.resume();
    await late;
    clock.advance(90_000);
    await queued(bob);
  });

  it('does not let a fast clock reclaim a live lease', async () => {
    const { ann, clock, another } = await startServer(oneQueue({ limit: 1 }));
    const fast = await another({ clock: { ...clock, now: () => clock.now() + 1000 } });
    const holder = await granted(ann);
    clock.advance(holder.expiresInMs);
    await queued(fast.bob);
    expect(await states(ann, [holder])).toEqual(['granted']);
  });

  it('does not reclaim, or end the record of, a lease that was renewed since it was seen', async () => {
    const { ann2, bob, proxy, clock } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann2);
    clock.advance(29_000);
    const renewal = stallNext(proxy, 'gate.extend');
    const renewing = renew(ann2, holder);
    await renewal.reached;
    clock.advance(3000);
    const reclaim = stallNext(proxy, 'gate.removeUnchanged');
    const asking = ask(bob);
    await reclaim.reached;
    await renewal.resume();
    await reclaim.resume();
    expect([(await renewing).body.state, (await asking).body.state]).toEqual(['granted', 'queued']);
    expect(await states(ann2, [holder])).toEqual(['granted']);
  });

  it('gives a waiter a short life, and the full time from its grant', async () => {
    const { ann } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann, { ttlSeconds: 3600 });
    const long = await queued(ann, { ttlSeconds: 3600 });
    expect([holder.expiresInMs, long.expiresInMs]).toEqual([3_600_000, 30_000]);
    await release(ann, holder);
    expect((await renew(ann, long)).body.expiresInMs).toBe(3_600_000);
  });

  it('renews an entry that is about to expire before it reports the grant', async () => {
    const { ann, clock } = await startTwoServers({ limit: 1 });
    const [holder, waiter] = [await granted(ann), await queued(ann)];
    await release(ann, holder);
    clock.advance(25_000);
    expect((await renew(ann, waiter)).body).toMatchObject({
      state: 'granted',
      expiresInMs: 30_000,
    });
  });

  it.each([0, 10])(
    'keeps a held call alive past its own life (lookahead %i)',
    async (lookahead) => {
      const { ann } = await startTwoServers({ limit: 1, lookahead });
      await granted(ann);
      const { body } = await ask(ann, { ttlSeconds: 2, waitSeconds: 3.5 });
      expect(body).toMatchObject({ state: 'queued', position: 1, retryAfterMs: 0 });
      expect(body.heldMs).toBeGreaterThanOrEqual(3500);
    },
  );

  it('is not held up by dead waiters, however long a life they asked for', async () => {
    const { ann, bob, clock } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann);
    const dead = await atOnce(100, () => queued(ann, { ttlSeconds: 3600 }));
    clock.advance(20_000);
    const live = await queued(bob);
    await release(ann, holder);
    clock.advance(12_000);
    expect(await states(bob, [live])).toEqual(['granted']);
    expect(new Set(await states(ann, dead))).toEqual(new Set(['lease-expired']));
  });

  it('finds a lease that a refill moves between its two reads', async () => {
    const { ann, ann2, proxy } = await startTwoServers({ limit: 1, lookahead: 0 });
    const [holder, waiter] = [await granted(ann), await queued(ann)];
    const ticketRead = stallNext(proxy, onPartition('BatchGetItem', 'tickets#'));
    const renewing = renew(ann, waiter);
    await ticketRead.reached;
    await release(ann2, holder);
    const afterwards = await requestsOf(proxy, () => Promise.all([ticketRead.resume(), renewing]));
    expect((await renewing).body.state).toBe('granted');
    expect(matching(afterwards, 'ticket.put')).toEqual([]);
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
  });

  it('lets a lease that is in neither place join again at its recorded rank', async () => {
    const { ann, proxy } = await startTwoServers({ limit: 1, lookahead: 0 });
    const holder = await granted(ann);
    const mend = failEach(proxy, 'ticket.put');
    expect((await ask(ann, { jobId: 'early' })).status).toBe(503);
    mend();
    const later = await queued(ann);
    const early = await queued(ann, { jobId: 'early' });
    await release(ann, holder);
    expect(await states(ann, [early, later])).toEqual(['granted', 'queued']);
  });

  it('keeps a newcomer that is moved in and out again before its record says that it waits', async () => {
    const { ann, ann2, admin, proxy } = await startTwoServers({ limit: 1, lookahead: 1 });
    const [, inside, outside] = [await granted(ann), await queued(ann), await queued(ann)];
    const announce = stallNext(proxy, 'gate.announce');
    const asking = ask(ann2);
    await announce.reached;
    await release(ann, outside);
    await release(ann, inside);
    const spareTicket = stallNext(proxy, onPartition('DeleteItem', 'tickets#'));
    await announce.resume();
    await spareTicket.reached;
    await admin.post('/v1/queues/q/pause', {});
    await spareTicket.resume();
    expect((await asking).body).toMatchObject({ state: 'queued', position: 1 });
  });

  it('does not clear a count of tickets that has risen since a refill found no tickets', async () => {
    const { ann, ann2, proxy, store } = await startTwoServers({ limit: 2, perUserLimit: 1 });
    const [, leaver] = [await granted(ann), await queued(ann)];
    const clear = stallNext(proxy, 'gate.clearTickets');
    const releasing = release(ann, leaver);
    await clear.reached;
    await queued(ann2);
    await clear.resume();
    await releasing;
    expect((await store.items()).find(({ pk }) => pk === 'gate#q').tickets).toEqual({ q: 1 });
  });

  it('announces its ticket on a retry, if the first try did not', async () => {
    const { ann, proxy } = await startTwoServers({ limit: 1, lookahead: 0 });
    const holder = await granted(ann);
    const mend = failEach(proxy, 'gate.announce');
    expect((await ask(ann, { jobId: 'j' })).status).toBe(503);
    mend();
    const waiter = await queued(ann, { jobId: 'j' });
    expect((await release(ann, holder)).body.granted).toMatchObject([{ wakeKey: waiter.wakeKey }]);
  });

  it('renews neither a revoked lease nor one that has run too long', async () => {
    const { ann, admin, clock } = await startTwoServers({ limit: 2, maxRunSeconds: 40 });
    const [revoked, long] = [await granted(ann), await granted(ann)];
    await admin.post(`/v1/leases/${revoked.leaseId}/revoke`, {});
    clock.advance(25_000);
    expect((await renew(ann, long)).body.expiresInMs).toBeLessThanOrEqual(15_000);
    expect((await renew(ann, revoked)).body.code).toBe('revoked');
    clock.advance(15_000);
    expect((await renew(ann, long)).body.code).toBe('runtime-exceeded');
    clock.advance(1500);
    expect(await totals(ann)).toMatchObject({ running: 0 });
  });

  it('grants a newcomer whose own refill lost to a withdrawal', async () => {
    const { ann, ann2, bob, admin, proxy } = await startTwoServers({ limit: 3, perUserLimit: 1 });
    const [, leaver] = [await granted(ann), await queued(ann), await queued(ann)];
    const refill = stallNext(proxy, 'gate.refill');
    const asking = ask(bob);
    await refill.reached;
    const mend = failEach(proxy, onPartition('Query', 'tickets#'));
    await release(ann2, leaver);
    mend();
    await refill.resume();
    expect((await asking).body.state).toBe('granted');
    expect(await totals(admin)).toMatchObject({ running: 2, queued: 1 });
  });

  it('announces a ticket again that is newer than all that the gate has heard of', async () => {
    const { ann, proxy, store } = await startTwoServers({ limit: 1, lookahead: 0 });
    await granted(ann);
    await queued(ann);
    const mend = failEach(proxy, 'gate.announce');
    expect((await ask(ann, { jobId: 'j' })).status).toBe(503);
    mend();
    await queued(ann, { jobId: 'j' });
    expect((await store.items()).find(({ pk }) => pk === 'gate#q').tickets).toEqual({ q: 2 });
  });

  it('counts new tickets and not polls, and recounts after a write that landed twice', async () => {
    const { ann, proxy, cleanUp } = await startTwoServers({ limit: 1, lookahead: 0 });
    await granted(ann);
    const waiters = await atOnce(70, (i) => queued(ann, { jobId: `j${i}` }));
    await states(ann, waiters);
    await atOnce(10, (i) => queued(ann, { jobId: `j${i}` }));
    expect((await totals(ann)).queued).toBe(70);
    loseNextReply(proxy, 'gate.announce');
    await queued(ann);
    expect((await totals(ann)).queued).toBe(72);
    await cleanUp();
    expect((await totals(ann)).queued).toBe(71);
  });

  it('refuses nobody for a count of tickets that has drifted', async () => {
    const { ann, proxy } = await startTwoServers({ limit: 1, lookahead: 0, maxQueued: 3 });
    await granted(ann);
    loseNextReply(proxy, 'gate.announce');
    await inTurn(3, () => queued(ann));
    expect((await ask(ann)).body.code).toBe('queue-full');
  });

  it('gives no long life to a waiter whose call was held, since it may have hung up', async () => {
    const { ann, ann2, bob, clock } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann);
    const [gone, live] = await inTurn(2, () => queued(ann, { ttlSeconds: 3600 }));
    const asleep = clock.nextSleep();
    const held = renew(ann, gone, 20);
    await asleep;
    await release(ann2, holder);
    expect((await held).body).toMatchObject({ state: 'queued', position: 1, retryAfterMs: 0 });
    clock.advance(20_000);
    await renew(ann, live);
    clock.advance(12_000);
    expect((await renew(ann, live)).body).toMatchObject({
      state: 'granted',
      expiresInMs: 3_600_000,
    });
    await queued(bob);
  });

  it('bounds a gate, renews many entries in one write, and skips it while half the life remains', async () => {
    const { ann, admin, proxy, clock } = await startTwoServers({ limit: 200 });
    expect((await putConfig(admin, oneQueue({ limit: 201 }))).body.detail).toMatch(
      /^queues\.q\.limit: at most 200/,
    );
    const leases = await atOnce(200, () => granted(ann, { ttlSeconds: 600 }));
    const writes = async () =>
      (await requestsOf(proxy, () => states(ann, leases))).filter(isWrite).length;
    clock.advance(299_000);
    expect(await writes()).toBe(0);
    clock.advance(2000);
    expect(await writes()).toBe(4);
  });
});
