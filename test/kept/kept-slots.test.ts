import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { cliBesideServer } from '../cli/support.ts';
import { profile, thread } from '../profiles/fixtures.ts';
import { aborted, clientOf, cutOff, latch, patiently } from '../sdk/support.ts';
import { startSluice } from '../support/sluice.ts';

/** A gateway that has run enough queries to be keeping slots in `SMALL`. */
async function busyGateway(settings = {}) {
  const { server, sluice: cli } = await cliBesideServer();
  const admin = clientOf(server, server.admin).sluice;
  await admin.applyConfig({ queues: { SMALL: { limit: 2, ...settings } } });
  const { sluice, network } = clientOf(server, server.service, { keepSlots: true });
  const done = latch();
  onTestFinished(() => done.open() ?? sluice.close());
  const burst = (count) => atOnce(count, () => sluice.withLease({ user: 'ann' }, () => {}));
  await burst(20);
  // On a slow machine its credit may have run out by now. These earn it again for what comes next.
  const earning = burst(8);
  onTestFinished(() => earning);
  const hold = (options = {}) =>
    sluice.withLease({ user: 'ann', ...options }, ({ signal }) =>
      Promise.race([done.opened, aborted(signal).then((reason) => Promise.reject(reason))]),
    );
  return { server, cli, admin, sluice, network, hold, done };
}

const atOnce = (count, work) => Promise.all(Array.from({ length: count }, work));
const totals = ({ api }) => api.getQueue({ name: 'SMALL' });

describe('a gateway that keeps slots', () => {
  it('runs a thousand queries within the limit on a few calls, counts each once, and leaves nothing', async () => {
    const { server, admin, sluice, network } = await busyGateway();
    network.requests.length = 0;
    let [running, most] = [0, 0];
    await atOnce(1000, (_, n) =>
      sluice.withLease({ user: 'ann', sql: `SELECT ${n}` }, async ({ annotate }) => {
        // A failure has a job record too.
        if (n % 100 === 0) annotate({ error: 'Out of memory' });
        most = Math.max(most, ++running);
        await delay(1);
        running--;
      }),
    );
    await sluice.close();
    expect(most).toBe(2);
    expect(network.requests.length).toBeLessThan(300);
    const left = await totals(admin);
    expect(left).toMatchObject({ running: 0, queued: 0 });
    expect(left.keptIdle).toBeUndefined();

    const from = new Date(server.clock.now() - 3_600_000).toISOString();
    server.clock.advance(120_000);
    await server.cleanUp();
    const { rows } = await admin.api.getUsage({ from, by: 'user' });
    expect(rows).toMatchObject([{ key: 'ann', queries: 1028 }]);
  });

  it('counts, lists, explains and revokes the queries that run or wait for a second', async () => {
    const { server, admin, cli, hold, done } = await busyGateway();
    const told = [];
    const onQueued = (place) => told.push(place);
    const [first, second] = [hold({ label: 'first' }), hold({ label: 'second' })];
    const [third, fourth] = [hold({ label: 'third', onQueued }), hold({ label: 'fourth' })];
    const listing = () => admin.api.listQueueLeases({ name: 'SMALL' });
    const labels = async () => (await listing()).leases.map(({ label }) => label).sort();
    await expect.poll(labels, patiently).toEqual(['first', 'fourth', 'second', 'third']);

    const { leases, kept } = await listing();
    const byLabel = Object.fromEntries(leases.map((lease) => [lease.label, lease]));
    expect(leases.map(({ state }) => state)).toEqual(['granted', 'granted', 'queued', 'queued']);
    expect([byLabel.third.localPosition, byLabel.fourth.localPosition]).toEqual([1, 2]);
    expect(kept).toMatchObject([{ slots: 2, running: 2, waiting: 2 }]);
    expect(await totals(admin)).toMatchObject({ running: 2, keptIdle: 0, queued: 2 });
    const heldBy = { kind: 'queue', name: 'SMALL', limit: 2 };
    expect(told).toMatchObject([{ leaseId: byLabel.third.leaseId, heldBy }]);
    const { leaseId, jobId } = byLabel.fourth;
    expect(await admin.api.getLease({ leaseId })).toMatchObject({ position: 2, heldBy });

    expect((await cli('why', 'SMALL')).stdout).toMatch(
      /2 of 2 running, and 2 waiting.*SMALL\.limit.*first.*GATEWAY.* 0 +2 +2 +2 /s,
    );

    const ends = Promise.allSettled([first, fourth]);
    await admin.api.revoke({ leaseId, reason: 'not today', ifWaiting: true });
    const cancel = async (user, body) =>
      (await server.as(user).post(`/v1/leases/${byLabel.first.leaseId}/cancel`, body)).status;
    expect([await cancel('bob', {}), await cancel('ann', { ifWaiting: true })]).toEqual([404, 412]);
    expect(await cancel('ann', {})).toBe(200);
    expect((await ends).map(({ reason }) => [reason.name, reason.code])).toEqual([
      ['LeaseLostError', 'revoked'],
      ['NotAdmittedError', 'revoked'],
    ]);
    done.open();
    await Promise.all([second, third]);
    const stateOf = async (id) => (await admin.api.getJob({ jobId: id })).state;
    await expect.poll(() => stateOf(byLabel.third.jobId), patiently).toBe('completed');
    expect(await stateOf(jobId)).toBe('canceled');
  });

  it("records the engine's id and an error, on either path", async () => {
    const { admin, sluice } = await busyGateway();
    const work = ({ annotate, jobId }) => {
      annotate({ externalId: `engine-${jobId}`, error: new Error('Out of memory') });
      return jobId;
    };
    const jobIds = [
      await sluice.withLease({}, work),
      await sluice.withLease({ jobId: 'own' }, work),
    ];
    await sluice.close();
    for (const jobId of jobIds) {
      expect(await admin.api.getJob({ jobId })).toMatchObject({
        state: 'failed',
        externalId: `engine-${jobId}`,
        attempts: [{ error: 'Out of memory' }],
      });
    }
  });

  it('gives a short query a record if a profile comes for it', async () => {
    const { admin, sluice } = await busyGateway();
    const jobId = await sluice.withLease({ user: 'ann' }, (lease) => lease.jobId);
    await sluice.uploadProfile({ jobId, profile: profile([[thread(0)]]) });
    await sluice.close();
    const job = await admin.api.getJob({ jobId });
    expect(job).toMatchObject({ user: 'ann', attempts: [{ queue: 'SMALL', endCode: 'released' }] });
  });

  it('gives the same error for a bad request as any client gets', async () => {
    const { sluice } = await busyGateway();
    const codeOf = (options) => sluice.acquireLease(options).catch(({ code }) => code);
    expect(await codeOf({ cost: -1 })).toBe('invalid-request');
    expect(await codeOf({ queue: 'NOWHERE' })).toBe('unknown-queue');
    expect(await codeOf({ slots: 3 })).toBe('invalid-request');
  });

  it('counts the queries that ended before it had ever reached Sluice', async () => {
    const server = await startSluice();
    const keepSlots = { duringOutage: 'keep-running' };
    const { sluice, network } = clientOf(server, server.service, { keepSlots });
    const forwarding = network.intercept;
    network.intercept = cutOff;
    const caller = new AbortController();
    const waiter = sluice.acquireLease({ user: 'ann', signal: caller.signal });
    await expect.poll(() => network.requests.length, patiently).toBeGreaterThan(2);
    caller.abort();
    await waiter.then(({ release }) => release({ outcome: 'failed' })).catch(() => {});
    network.intercept = forwarding;
    await sluice.close();

    const from = new Date(server.clock.now() - 3_600_000).toISOString();
    server.clock.advance(120_000);
    await server.cleanUp();
    const { rows } = (await server.admin.get(`/v1/usage?by=user&from=${from}`)).body;
    expect(rows).toMatchObject([{ key: 'ann' }]);
    expect((await server.admin.get('/v1/jobs')).body.jobs).toMatchObject([{ user: 'ann' }]);
  });

  it('warns once and makes a call for each query, if it is no service', async () => {
    const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => warned.mockRestore());
    const server = await startSluice();
    const { sluice } = clientOf(server, server.as('ann'), { keepSlots: true });
    const queues = await atOnce(20, () => sluice.withLease({}, ({ queue }) => delay(1, queue)));
    await sluice.close();
    expect(new Set(queues)).toEqual(new Set(['SMALL']));
    expect(warned.mock.calls).toEqual([[expect.stringContaining('service role'), 'SluiceWarning']]);
  });
});
