import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { NotAdmittedError, UnavailableError } from '../../clients/sdk/index.ts';
import { startSluice } from '../support/sluice.ts';
import { clientOf, cutOff, isRenewal, latch, patiently } from './support.ts';

async function startQueue(settings = {}, clientOptions = {}) {
  const queues = { etl: { limit: 1, direct: true, ...settings } };
  const rules = [{ name: 'huge', when: { minCost: 1e12 }, reject: 'Ask first' }];
  const server = await startSluice({ config: { queues, rules } });
  const totals = async () => (await server.admin.get('/v1/queues/etl')).body;
  const attemptOf = async (jobId) => (await server.admin.get(`/v1/jobs/${jobId}`)).body.attempts[0];
  return { server, totals, attemptOf, ...clientOf(server, server.as('ann'), clientOptions) };
}

/** It outlasts a test, so a slot that is free has been released. */
const etl = { queue: 'etl', cost: 1, ttlSeconds: 600 };

describe('withLease', () => {
  it('gives the result of the work, records how it ended, and releases', async () => {
    const { sluice, totals, attemptOf, network } = await startQueue({ memoryLimitBytes: 64 });
    const seen = await sluice.withLease({ ...etl, jobId: 'good' }, (lease) => lease);
    expect(seen).toMatchObject({ jobId: 'good', attempt: 0, queue: 'etl', memoryLimitBytes: 64 });
    expect(network.requests).toHaveLength(2);

    const failure = new Error('disk full');
    const failing = sluice.withLease({ ...etl, jobId: 'bad' }, () => Promise.reject(failure));
    await expect(failing).rejects.toBe(failure);

    const caller = new AbortController();
    const canceled = sluice.withLease({ ...etl, jobId: 'off', signal: caller.signal }, (lease) => {
      caller.abort(new Error('never mind'));
      return delay(60_000, undefined, { signal: lease.signal });
    });
    await expect(canceled).rejects.toThrow('never mind');

    expect(await Promise.all(['good', 'bad', 'off'].map(attemptOf))).toMatchObject([
      { state: 'completed' },
      { state: 'failed', error: 'disk full' },
      { state: 'canceled' },
    ]);
    expect(await totals()).toMatchObject({ running: 0, queued: 0 });
  });

  it('keeps the waiters of several processes within the limit, in and beyond the gate', async () => {
    const { server, totals } = await startQueue({ limit: 3, lookahead: 6 });
    let [running, most] = [0, 0];
    const work = async () => {
      most = Math.max(most, ++running);
      await delay(30);
      running--;
    };
    const clients = [clientOf(server), clientOf(server)];
    const all = Array.from({ length: 24 }, (_, i) => clients[i % 2].sluice.withLease(etl, work));
    await Promise.all(all);
    expect(most).toBeLessThanOrEqual(3);
    expect(await totals()).toMatchObject({ running: 0 });
  });

  it('wakes its own waiter from the reply to a release, with no other call', async () => {
    const { sluice, network, attemptOf } = await startQueue();
    network.intercept = (request, forward) => (isRenewal(request) ? cutOff() : forward());
    const first = await sluice.acquireLease(etl);
    const queued = latch();
    const second = sluice.withLease({ ...etl, jobId: 'next', onQueued: queued.open }, () => 'ran');
    expect(await queued.opened).toMatchObject({ position: 1 });
    await first.release();
    expect(await second).toBe('ran');
    expect(await attemptOf('next')).toMatchObject({
      state: 'completed',
      startedAt: expect.any(String),
    });
  });

  it('holds one call open for all of the waiters in a line', async () => {
    const { sluice, network } = await startQueue({ limit: 0 });
    const caller = new AbortController();
    const waits = [];
    let [open, mostOpen] = [0, 0];
    network.intercept = (request, forward) => {
      if (!isRenewal(request) || JSON.parse(request.body).waitSeconds === 0) return forward();
      mostOpen = Math.max(mostOpen, ++open);
      return forward().finally(() => open--);
    };
    for (let i = 0; i < 12; i++) {
      const queued = latch();
      waits.push(sluice.acquireLease({ ...etl, signal: caller.signal, onQueued: queued.open }));
      await Promise.all([queued.opened, delay(30)]);
    }
    await expect.poll(() => open, patiently).toBeGreaterThan(0);
    caller.abort();
    await Promise.allSettled(waits);
    expect(mostOpen).toBe(1);
  });

  it('sends a burst 100 at a time, and nothing for a caller that gives up before its turn', async () => {
    const { sluice, network } = await startQueue({}, { retryForMs: 0 });
    const mayFail = latch();
    network.intercept = () => mayFail.opened.then(cutOff);
    const burst = Array.from({ length: 150 }, () => sluice.acquireLease(etl));
    const caller = new AbortController();
    const late = sluice.acquireLease({ ...etl, signal: caller.signal });
    await expect.poll(() => network.requests.length, patiently).toBe(100);
    caller.abort(new Error('never mind'));
    await expect(late).rejects.toThrow('never mind');
    mayFail.open();
    await Promise.allSettled(burst);
    expect(network.requests).toHaveLength(150);
  });

  it('leaves the line when its caller gives up', async () => {
    const { sluice, totals } = await startQueue({ limit: 0 });
    const caller = new AbortController();
    const onQueued = () => caller.abort(new Error('never mind'));
    const waited = sluice.withLease({ ...etl, signal: caller.signal, onQueued }, () => {});
    await expect(waited).rejects.toThrow('never mind');
    await expect.poll(totals, patiently).toMatchObject({ running: 0, queued: 0 });
  });

  it('takes one slot when replies are lost, and frees one that it never heard of', async () => {
    const { sluice, network, totals } = await startQueue({ limit: 5 });
    const loseNextReply = (then = () => {}) => {
      network.intercept = async (_request, forward) => {
        network.intercept = (_next, forwardNext) => forwardNext();
        await forward();
        then();
        return cutOff();
      };
    };
    loseNextReply();
    expect(await sluice.withLease(etl, totals)).toMatchObject({ running: 1 });

    const caller = new AbortController();
    loseNextReply(() => caller.abort(new Error('never mind')));
    const abandoned = sluice.withLease({ ...etl, signal: caller.signal }, () => {});
    await expect(abandoned).rejects.toThrow('never mind');
    await expect.poll(totals, patiently).toMatchObject({ running: 0 });
  });

  it.each([
    ['queue-timeout', {}, { queueTimeoutSeconds: 0 }],
    ['queue-timeout', {}, { queueTimeoutSeconds: 0.3 }],
    ['queue-full', { maxQueued: 0 }, {}],
    ['rejected-by-rule', {}, { cost: 1e13 }],
  ])('says that the work never ran: %s', async (code, settings, request) => {
    const { sluice } = await startQueue({ limit: 0, ...settings });
    const error = await sluice.withLease({ ...etl, ...request }, () => 'ran').catch((e) => e);
    expect(error).toBeInstanceOf(NotAdmittedError);
    expect(error.code).toBe(code);
  });

  it('never lets two workers share the slot of one job', async () => {
    const { sluice, server } = await startQueue({ limit: 5 });
    await sluice.withLease({ ...etl, jobId: 'one' }, async () => {
      for (const client of [sluice, clientOf(server).sluice]) {
        const again = client.withLease({ ...etl, jobId: 'one' }, () => 'ran');
        await expect(again).rejects.toMatchObject({ code: 'holder-conflict' });
      }
    });
  });

  it('fails when Sluice is down, unless the caller would rather run with no slot', async () => {
    const { sluice, network } = await startQueue({}, { retryForMs: 50 });
    network.intercept = cutOff;
    await expect(sluice.withLease(etl, () => 'ran')).rejects.toBeInstanceOf(UnavailableError);
    const lease = await sluice.withLease({ ...etl, whenUnavailable: 'run' }, (held) => held);
    expect(lease.leaseId).toBeUndefined();
  });
});
