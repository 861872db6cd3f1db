import { describe, expect, it, onTestFinished } from 'vitest';
import { abandonedAfterMs } from '../../shared/jobs/job-runs.ts';
import { openBundle } from '../bundles/open-bundle.ts';
import { attemptPath, objects, operator, profile, report, thread } from '../profiles/fixtures.ts';
import { stillClock } from '../support/clocks.ts';
import { everyPage } from '../support/every-page.ts';
import { atOnce, inTurn } from '../support/repeat.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { startSluice } from '../support/sluice.ts';
import { startStoreProxy } from '../support/store-proxy.ts';
import { startStockS3 } from './stock-s3.ts';

const day = 86_400_000;
const ids = ({ body }) => body.jobs.map(({ jobId }) => jobId);

async function run(caller, lease, outcome) {
  const { body } = await caller.post('/v1/leases', { cost: 1, waitSeconds: 0, ...lease });
  if (outcome) await caller.post(`/v1/leases/${body.leaseId}/release`, { outcome });
  return body;
}

describe('job history', () => {
  it("shows each attempt's queue decision, wait and outcome", async () => {
    const sluice = await startSluice({
      config: { queues: { LARGE: { limit: 1 } } },
      clock: stillClock(),
    });
    const alice = sluice.as('alice');
    const blocker = await run(alice, { cost: 1e9 });
    const lease = { jobId: 'job', cost: 1e9, sql: 'SELECT 1', metadata: { team: 'a' } };
    const { leaseId } = await run(alice, lease);
    expect((await alice.get('/v1/jobs/job')).body.state).toBe('queued');

    sluice.clock.advance(3000);
    await alice.delete(`/v1/leases/${blocker.leaseId}`);
    await alice.post(`/v1/leases/${leaseId}/renew`, { waitSeconds: 0 });
    await alice.post(`/v1/leases/${leaseId}/release`, { outcome: 'failed', error: 'No memory' });
    await run(alice, { jobId: 'job', attempt: 1 }, 'completed');

    const { body } = await alice.get('/v1/jobs/job');
    expect(body).toMatchObject({
      user: 'alice',
      state: 'completed',
      sql: 'SELECT 1',
      metadata: { team: 'a' },
    });
    expect(body.attempts).toMatchObject([
      {
        state: 'failed',
        queue: 'LARGE',
        waitMs: 3000,
        cost: 1e9,
        error: 'No memory',
        endCode: 'released',
      },
      { state: 'completed', queue: 'SMALL', waitMs: 0 },
    ]);
    expect((await alice.get(`${attemptPath('job')}/diagnosis`)).body.findings).toMatchObject([
      { kind: 'queue-wait', queue: 'LARGE' },
    ]);
  });

  it("counts a job's earlier attempts against the last", async () => {
    const alice = (await startSluice()).as('alice');
    const skewed = profile([
      [10, 10, 9000].map((ms, id) => thread(id, [operator(0, 'FILTER', { ms })])),
    ]);
    await alice.put(`${attemptPath('job', 0)}/profile/tail`, profile([], { state: 4 }));
    await alice.put(`${attemptPath('job', 1)}/profile/full`, skewed);
    expect((await alice.get(`${attemptPath('job', 1)}/diagnosis`)).body.findings).toMatchObject([
      { kind: 'retries', timeLostMs: 10_000 },
      { kind: 'skew' },
    ]);
  });

  it("ends a page early when its jobs' texts would overfill a reply", async () => {
    const { service } = await startSluice();
    // In JSON, each of these characters takes six bytes.
    const text = (length) => '\u0001'.repeat(length);
    const labels = ['queryType', 'tag', 'label', 'engine', 'externalId'];
    const lease = Object.fromEntries(labels.map((label) => [label, text(256)]));
    await inTurn(4, () =>
      atOnce(50, () => run(service, { ...lease, user: text(512), sql: text(500) }, 'completed')),
    );
    const pages = await everyPage(service, '/v1/jobs?limit=500');
    expect(pages).toHaveLength(2);
    const listed = pages.flatMap((body) => ids({ body }));
    expect([listed.length, new Set(listed).size]).toEqual([200, 200]);
  });

  it('filters and pages, newest first, without a scan', async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer({ clock: stillClock() });
    const jobs = [];
    for (let n = 0; n < 24; n++) {
      sluice.clock.advance(1000);
      const job = {
        jobId: `job-${n}`,
        user: n % 2 ? 'alice' : 'bob',
        queue: n % 3 ? 'SMALL' : 'LARGE',
        externalId: `x${n % 5}`,
        state: ['completed', 'failed', 'completed', 'canceled', 'running'][Math.floor(n / 5)],
      };
      const { jobId, user, externalId, state } = job;
      const lease = { jobId, user, externalId, cost: job.queue === 'LARGE' ? 1e9 : 1 };
      await run(sluice.service, lease, state === 'running' ? undefined : state);
      jobs.unshift(job);
    }
    const listAll = async (caller, filter) => {
      const query = new URLSearchParams({ ...filter, limit: 5 });
      return (await everyPage(caller, `/v1/jobs?${query}`)).flatMap((body) => ids({ body }));
    };
    const expected = (filter) =>
      jobs
        .filter((job) => Object.entries(filter).every(([field, value]) => job[field] === value))
        .map(({ jobId }) => jobId);

    for (const filter of [
      {},
      { user: 'bob' },
      { queue: 'LARGE' },
      { state: 'completed' },
      { state: 'failed' },
      { state: 'running' },
      { externalId: 'x2' },
      { user: 'alice', queue: 'SMALL', state: 'canceled' },
    ]) {
      expect(await listAll(sluice.admin, filter)).toEqual(expected(filter));
    }
    const alice = sluice.as('alice');
    expect(await listAll(alice, {})).toEqual(expected({ user: 'alice' }));
    expect(await listAll(alice, { externalId: 'x2' })).toEqual(['job-17', 'job-7']);
    expect(await listAll(alice, { user: 'bob' })).toEqual([]);

    const timeOf = async (jobId) => (await sluice.admin.get(`/v1/jobs/${jobId}`)).body.createdAt;
    const span = { since: await timeOf('job-3'), until: await timeOf('job-7') };
    expect(await listAll(sluice.admin, span)).toEqual(['job-6', 'job-5', 'job-4', 'job-3']);
    expect(await listAll(sluice.admin, { since: span.until, until: span.since })).toEqual([]);

    expect(store.proxy.requests.map(({ action }) => action)).not.toContain('Scan');
    const partitions = new Set((await store.items()).flatMap(({ byTime }) => byTime ?? []));
    expect(partitions.size).toBeGreaterThan(4);
  });

  it('refuses a bad filter or a log time without a zone, and names it', async () => {
    const { admin } = await startSluice();
    for (const query of ['cursor=nonsense', 'since=yesterday', 'state=done', 'usr=bob']) {
      const { status, body } = await admin.get(`/v1/jobs?${query}`);
      expect([status, body.detail.split(':')[0]]).toEqual([400, query.split('=')[0]]);
    }
    const records = [{ timestamp: '2027-01-01T00:00:00', message: '' }];
    const { body } = await admin.post(`${attemptPath('job')}/logs`, { records });
    expect(body.detail).toMatch(/^records.0.timestamp: must be a time with a zone/);
  });

  it('ends a job whose engine has crashed, and keeps its parts', async () => {
    const sluice = await startSluice({ clock: stillClock() });
    const alice = sluice.as('alice');
    const state = async (jobId) => (await alice.get(`/v1/jobs/${jobId}`)).body.state;
    const beat = (jobId) =>
      alice.put(`${attemptPath(jobId)}/profile/executors/n0`, report(0, [[0, thread(0)]]));
    await run(alice, { jobId: 'leased' });
    for (const jobId of ['crashed', 'slow', 'leased']) {
      sluice.clock.advance(1);
      await alice.put(`${attemptPath(jobId)}/profile/planning`, { state: 1 });
      await beat(jobId);
    }
    sluice.clock.advance(abandonedAfterMs - 60_000);
    await beat('slow');
    sluice.clock.advance(120_000);
    await sluice.cleanUp();

    expect(await state('slow')).toBe('running');
    expect(ids(await sluice.admin.get('/v1/jobs?state=failed'))).toEqual(['crashed', 'leased']);
    expect((await alice.get('/v1/jobs/crashed')).body.attempts[0].endCode).toBe('abandoned');
    for (const jobId of ['crashed', 'leased']) {
      expect((await alice.get(`${attemptPath(jobId)}/profile`)).body.totalFragments).toBe(1);
    }

    await beat('crashed');
    expect(ids(await sluice.admin.get('/v1/jobs?state=running'))).toEqual(['slow', 'crashed']);
    await alice.put(`${attemptPath('crashed')}/profile/tail`, profile());
    expect(await state('crashed')).toBe('completed');
  });

  it('forgets a job after 30 days, and then deletes all that belongs to it', async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer();
    const alice = sluice.as('alice');
    const itemsOfJobs = async () => (await store.items()).filter(({ pk }) => /^(job|of)#/.test(pk));
    await alice.put(`${attemptPath('job')}/profile/full`, profile());
    await openBundle(alice, 'job');

    sluice.clock.advance(29 * day);
    await sluice.cleanUp();
    expect((await alice.get(`${attemptPath('job')}/profile`)).status).toBe(200);
    expect(
      (await itemsOfJobs()).every(({ deleteAt }) => deleteAt * 1000 > sluice.clock.now()),
    ).toBe(true);

    sluice.clock.advance(day + 60_000);
    expect((await alice.get('/v1/jobs/job')).status).toBe(404);
    expect(ids(await alice.get('/v1/jobs'))).toEqual([]);
    await sluice.cleanUp();
    expect([await itemsOfJobs(), await objects(sluice)]).toEqual([[], []]);
  });

  it('grants and releases leases while profiles cannot be stored', async () => {
    const s3 = await startStoreProxy(await startStockS3());
    onTestFinished(s3.stop);
    const alice = (await startSluice({ s3Endpoint: s3.url, clock: stillClock() })).as('alice');
    s3.intercept = () => undefined;
    const { leaseId, state } = await run(alice, { jobId: 'job' });
    expect(state).toBe('granted');
    expect((await alice.put(`${attemptPath('job')}/profile/tail`, profile())).status).toBe(503);
    expect((await alice.post(`/v1/leases/${leaseId}/renew`)).status).toBe(200);
    expect((await alice.delete(`/v1/leases/${leaseId}`)).status).toBe(200);
    expect((await alice.get('/v1/jobs/job')).body.state).toBe('completed');
  });

  it('is right when every write to the table lands twice', async () => {
    const store = await startSharedStore();
    const alice = (await store.startServer()).as('alice');
    store.proxy.intercept = async (_request, forward) => (await forward()) && forward();
    const { body } = await alice.put(
      `${attemptPath('job')}/profile/full`,
      profile([], { state: 4 }),
    );
    expect(body.current).toBe(true);
    expect(ids(await alice.get('/v1/jobs?state=failed'))).toEqual(['job']);
    expect((await openBundle(alice, 'job')).names).toContain('profile_attempt_0.json');
  });
});
