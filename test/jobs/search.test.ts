import { describe, expect, it } from 'vitest';
import { cutText } from '../../shared/core/cut-text.ts';
import { granted, oneQueue, release } from '../admission/lease-calls.ts';
import { startServer } from '../admission/start-servers.ts';
import { openBundle } from '../bundles/open-bundle.ts';
import { cliBesideServer } from '../cli/support.ts';
import { attemptPath, profile } from '../profiles/fixtures.ts';
import { clientOf } from '../sdk/support.ts';
import { everyPage } from '../support/every-page.ts';
import { failEach } from '../support/store-faults.ts';

const columns = (count) => Array.from({ length: count }, (_, n) => `a_long_column_${n}`).join(', ');
const list = async (caller, filter) =>
  (await caller.get(`/v1/jobs?${new URLSearchParams(filter)}`)).body;
const found = async (caller, filter) => (await list(caller, filter)).jobs.map(({ jobId }) => jobId);

describe('finding jobs', () => {
  it('searches all of the SQL and the names, and says what it did not search', async () => {
    const { service, admin, bob, clock } = await startServer(oneQueue({ limit: 9 }));
    const jobs = {
      wide: { user: 'ann', sql: `SELECT ${columns(40)}\n  FROM\tOrders` },
      huge: { user: 'ann', sql: `SELECT ${columns(2000)} FROM orders` },
      labeled: { user: 'bob', label: 'Nightly (a+b)', tags: ['finance'] },
      role: { user: 'arn:aws:iam::123456789012:role/Analyst' },
    };
    for (const [jobId, fields] of Object.entries(jobs)) {
      clock.advance(1000);
      await granted(service, { jobId, ...fields });
    }
    expect(await list(admin, { search: ' from orders' })).toEqual({
      jobs: [expect.objectContaining({ jobId: 'wide', sqlCut: true })],
      partlySearched: 1,
    });
    for (const [search, jobId] of [
      ['y (A+B', 'labeled'],
      ['financ', 'labeled'],
      ['analy', 'role'],
    ]) {
      expect(await found(admin, { search })).toEqual([jobId]);
    }
    expect(await list(bob, { search: 'orders' })).toEqual({ jobs: [] });

    const { jobs: newest, searchedTo } = await list(admin, { search: 'a', limit: 2 });
    expect(searchedTo).toBe(newest[1].createdAt);
    expect(await found(admin, { jobId: 'wide', user: 'ann' })).toEqual(['wide']);
    for (const hiding of [{ user: 'bob' }, { state: 'failed' }, { since: searchedTo }]) {
      expect(await found(admin, { jobId: 'wide', ...hiding })).toEqual([]);
    }
    expect(await found(bob, { jobId: 'wide' })).toEqual([]);
  });

  it("names no other user's job in the cursor of a page that stops early", async () => {
    const { ann, bob, clock, proxy } = await startServer(oneQueue({ limit: 9 }));
    for (const [user, jobId] of [
      [bob, 'own'],
      [bob, 'other-id'],
      [ann, 'secret-1'],
      [ann, 'secret-2'],
    ]) {
      clock.advance(1000);
      await granted(user, { jobId, externalId: jobId === 'other-id' ? 'other' : 'shared' });
    }
    failEach(
      proxy,
      ({ action }) => action === 'BatchGetItem',
      (forward) => forward().finally(() => clock.advance(3000)),
    );
    const pages = await everyPage(bob, '/v1/jobs?externalId=shared&limit=1');
    const cursors = pages.map(({ nextCursor = '' }) => Buffer.from(nextCursor, 'base64url'));
    expect(cursors.join()).not.toContain('secret');
    expect(pages.flatMap(({ jobs }) => jobs)).toMatchObject([{ jobId: 'own' }]);
  });

  it('finds a failed attempt whatever came after it, at no further write', async () => {
    const { ann, admin, clock, store } = await startServer(oneQueue({ limit: 9 }));
    await release(ann, await granted(ann, { jobId: 'smooth' }));
    for (const outcome of ['completed', 'canceled', 'failed', 'running']) {
      clock.advance(1);
      await release(ann, await granted(ann, { jobId: outcome }), { outcome: 'failed' });
      const retry = await granted(ann, { jobId: outcome, attempt: 1 });
      if (outcome === 'running') continue;
      const { trips } = await store.roundTrips(() => release(ann, retry, { outcome }));
      expect(trips.flat()).toHaveLength(2);
    }
    expect(await found(admin, { state: 'failed' })).toEqual(['failed']);
    expect((await list(admin, { state: 'failed', anyAttempt: true })).jobs).toMatchObject([
      { state: 'running', failedAttempts: 1 },
      { state: 'failed', failedAttempts: 2 },
      { state: 'canceled', failedAttempts: 1 },
      { state: 'completed', failedAttempts: 1 },
    ]);
  });

  it('says which errors and statements were cut, by the SDK or by the server', async () => {
    const server = await startServer(oneQueue({ limit: 9 }));
    const { ann } = server;
    const { sluice } = clientOf(server, ann);
    // Masking leaves this far shorter than the SDK's cut did.
    const error = new Error(`mysql://bob:${'p'.repeat(100)}@db ${'x '.repeat(3000)}`);
    const sql = `SELECT ${columns(2000)}`;
    const fail = () => Promise.reject(error);
    await sluice.withLease({ jobId: 'job', queue: 'q', sql }, fail).catch(() => {});
    await release(ann, await granted(ann, { jobId: 'job', attempt: 1 }), { error: sql });
    await ann.put(`${attemptPath('job', 2)}/profile/tail`, profile([], { state: 4, error: sql }));
    await release(ann, await granted(ann, { jobId: 'job', attempt: 3 }), { error: 'Whole…' });

    const { body } = await ann.get('/v1/jobs/job');
    expect(body).toMatchObject({ sql: sql.slice(0, 32_000), sqlCut: true });
    expect(body.attempts.map((attempt) => [attempt.error, attempt.errorCut])).toEqual([
      [expect.stringMatching(/^mysql:\/\/bob:\*+@db [x ]+$/), true],
      [sql.slice(0, 2000), true],
      [sql.slice(0, 1000), true],
      ['Whole…', undefined],
    ]);
  });

  it("keeps the mark of a client's cut that falls inside a secret", async () => {
    const { ann } = await startServer(oneQueue({ limit: 9 }));
    const text = cutText(`ALTER USER bob PASSWORD '${'p'.repeat(50)}' VALID UNTIL 'never'`, 60);
    const ending = { outcome: 'failed', error: text };
    await release(ann, await granted(ann, { jobId: 'job', sql: text }), ending);
    const { body } = await ann.get('/v1/jobs/job');
    const marks = { sqlCut: true, attempts: [{ errorCut: true }] };
    expect(body).toMatchObject(marks);
    expect(JSON.stringify(body)).not.toContain('ppp');
    for (const redaction of ['credentials', 'literals', 'identifiers']) {
      const bundle = await openBundle(ann, 'job', { redaction });
      expect(bundle.json('log_attempt_0.json').message).toMatch(/… \[cut short\]$/);
      expect(bundle.json('diagnosis.json').job).toMatchObject(marks);
    }
  });

  it('is in the CLI, with what held a job and who ran meanwhile', async () => {
    const { server, sluice } = await cliBesideServer(oneQueue({ limit: 9, perUserLimit: 1 }));
    const ann = server.as('ann');
    await release(ann, await granted(ann, { jobId: 'again' }), { outcome: 'failed' });
    await granted(ann, { jobId: 'again', attempt: 1, label: 'nightly' });
    await ann.post('/v1/leases', { queue: 'q', jobId: 'held', waitSeconds: 0 });
    const [held, ...lists] = await Promise.all([
      sluice('jobs', 'held'),
      sluice('jobs', '--while-waiting', 'held'),
      sluice('jobs', '--search', 'night', '--state', 'failed', '--any-attempt'),
    ]);
    expect(held.stdout).toContain("held by its user's cap of 1 slot (queues.q.perUserLimit)");
    for (const { stdout } of lists) {
      expect(stdout).toMatch(/^JOB.*\nagain +ann +running after 1 failure .*\n$/);
    }
  });
});
