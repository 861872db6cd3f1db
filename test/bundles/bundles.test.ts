import { createHash } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startStockS3 } from '../jobs/stock-s3.ts';
import {
  attemptPath,
  objects,
  profile,
  report,
  start,
  thread,
  upload,
} from '../profiles/fixtures.ts';
import { stillClock } from '../support/clocks.ts';
import { startSluice } from '../support/sluice.ts';
import { startStoreProxy } from '../support/store-proxy.ts';
import { openBundle, requestBundle } from './open-bundle.ts';

const prepareJob = '9c8b17a9-bd20-faef-4866-9b8c0c873c00';
/** Its id as a profile has it, with attempt 1 in the last byte. */
const prepared = (body) =>
  `{"prepareId":{"part1":-7166608364240045329,"part2":5217028244163214337},${JSON.stringify(body).slice(1)}`;
const linesOf = (text) => text.trim().split('\n').map(JSON.parse);

describe('support bundles', () => {
  it('has the entries of a failed, a prepared and a completed attempt, in order', async () => {
    const alice = (await startSluice()).as('alice');
    const put = (attempt, body) => alice.put(`${attemptPath('job', attempt)}/profile/full`, body);
    const log = (attempt, ...records) =>
      alice.post(`${attemptPath('job', attempt)}/logs`, { records });
    await alice.put(`${attemptPath(prepareJob)}/profile/full`, profile([], { plan: 'Prepare' }));
    await put(2, profile());
    await put(1, prepared(profile([], { state: 3 })));
    await put(0, profile([], { state: 4, error: 'Out of memory' }));
    const failure = {
      timestamp: start + 5,
      level: 'error',
      message: 'The thread ran out of memory',
    };
    await log(0, failure);
    await log(0, failure);
    await log(0, { timestamp: '2027-01-01T01:00:00+01:00', level: 'warning', message: 'Slow' });
    await log(0, { timestamp: start + 9, level: 'FINE', message: 'Done' });
    await log(2, failure);

    const submission = { first: 'Alice', email: 'alice@example.com' };
    const bundle = await openBundle(alice, 'job', { submission });
    expect(bundle.names).toEqual([
      'header.json',
      'profile_attempt_0.json',
      'log_attempt_0.json',
      'profile_attempt_1.json',
      'prepare_profile_attempt_1.json',
      'profile_attempt_2.json',
      'diagnosis.json',
      'manifest.json',
    ]);
    expect(bundle.json('prepare_profile_attempt_1.json').plan).toBe('Prepare');
    expect(bundle.texts['profile_attempt_1.json']).toContain('-7166608364240045329');
    expect(linesOf(bundle.texts['log_attempt_0.json'])).toMatchObject([
      { timestamp: '2027-01-01T00:00:00.000Z', levelName: 'WARN', message: 'Slow' },
      { levelName: 'ERROR', levelValue: 40_000, message: failure.message },
      { levelName: 'DEBUG' },
    ]);
    expect(bundle.json('header.json')).toMatchObject({
      submission: { ...submission, submissionId: bundle.reply.bundleId },
      job: { state: 3, info: { jobId: { id: 'job' }, user: 'alice' } },
    });
    expect(bundle.json('diagnosis.json').findings).toMatchObject([{ kind: 'retries' }]);
    expect(bundle.reply.sizeBytes).toBe(bundle.bytes.length);
    expect(bundle.json('manifest.json')).toMatchObject({
      redaction: 'literals',
      missing: [],
      files: bundle.names.slice(0, -1).map((name) => ({
        name,
        sizeBytes: Buffer.byteLength(bundle.texts[name]),
        sha256: createHash('sha256').update(bundle.texts[name]).digest('hex'),
      })),
    });
  });

  it('holds what admission knows of a job that has only a lease', async () => {
    const sluice = await startSluice({
      config: { queues: { LARGE: { limit: 0 } } },
      clock: stillClock(),
    });
    const alice = sluice.as('alice');
    const lease = { jobId: 'job', cost: 5e7, sql: 'SELECT * FROM sales', waitSeconds: 0 };
    const { leaseId } = (await alice.post('/v1/leases', lease)).body;
    sluice.clock.advance(4000);
    await alice.post(`/v1/leases/${leaseId}/release`, { outcome: 'failed', error: 'Gave up' });

    const bundle = await openBundle(alice, 'job');
    expect(bundle.json('header.json').job).toMatchObject({
      state: 5,
      info: {
        sql: lease.sql,
        failureInfo: 'Gave up',
        resourceSchedulingInfo: { queueName: 'LARGE', queryCost: 5e7 },
      },
      stateList: [{ state: 4 }, { state: 11 }],
    });
    expect(bundle.json('log_attempt_0.json')).toEqual({ message: 'Gave up' });
    expect(bundle.json('diagnosis.json')).toMatchObject({
      findings: [{ kind: 'queue-wait', queue: 'LARGE' }],
      job: { attempts: [{ queue: 'LARGE', rule: expect.any(String), endCode: 'released' }] },
    });
    expect(bundle.json('manifest.json').missing[0].name).toBe('profile_attempt_0.json');
  });

  it('notes a part that is gone, and is built from the rest', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    await alice.put(`${attemptPath('job')}/profile/tail`, profile());
    await rm((await objects(sluice))[0].path);
    await alice.put(`${attemptPath('job')}/profile/executors/n0`, report(0, [[0, thread(0)]]));
    const bundle = await openBundle(alice, 'job');
    expect(bundle.json('profile_attempt_0.json').totalFragments).toBe(1);
    expect(bundle.json('manifest.json').missing).toEqual([
      { name: 'profile_attempt_0.json', reason: '1 of its parts are gone.' },
    ]);
  });

  it('keeps the other log lines when one batch cannot be read', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    const log = (timestamp) =>
      alice.post(`${attemptPath('job')}/logs`, {
        records: [{ timestamp, level: 'INFO', message: 'm' }],
      });
    await log(1000);
    await writeFile((await objects(sluice))[0].path, 'no gzip');
    await log(2000);
    await alice.put(`${attemptPath('job')}/profile/full`, profile([], { state: 4 }));
    const { missing } = (await openBundle(alice, 'job')).json('manifest.json');
    expect(missing).toEqual([
      {
        name: 'log_attempt_0.json',
        reason: '1 batches are gone, unreadable or past the size limit.',
      },
    ]);
  });

  it('does not take a part that it may not read for one that is gone', async () => {
    const s3 = await startStoreProxy(await startStockS3());
    onTestFinished(s3.stop);
    const alice = (await startSluice({ s3Endpoint: s3.url })).as('alice');
    await alice.put(`${attemptPath('job')}/profile/full`, profile());
    const denied = { status: 403, headers: {}, body: '<Error><Code>AccessDenied</Code></Error>' };
    s3.intercept = ({ path }, forward) => (path.includes('/parts/') ? denied : forward());
    expect((await openBundle(alice, 'job')).json('manifest.json').missing).toEqual([
      { name: 'profile_attempt_0.json', reason: 'It could not be read.' },
    ]);
  });

  it("is only for the job's owner, services and admins, and pulls in no other's job", async () => {
    const sluice = await startSluice();
    const [alice, bob] = [sluice.as('alice'), sluice.as('bob')];
    await bob.put(`${attemptPath(prepareJob)}/profile/full`, profile());
    await alice.put(`${attemptPath('job')}/profile/full`, prepared(profile()));
    for (const caller of [alice, sluice.service, sluice.admin]) {
      const bundle = await openBundle(caller, 'job');
      expect(bundle.names).not.toContain('prepare_profile_attempt_0.json');
      expect(bundle.json('manifest.json').missing).toHaveLength(1);
    }
    const { bundleId } = await requestBundle(alice, 'job');
    expect((await bob.post('/v1/jobs/job/support-bundle')).status).toBe(404);
    expect((await bob.get(`/v1/jobs/job/support-bundle/${bundleId}`)).status).toBe(404);
    expect((await bob.get(`/v1/jobs/${prepareJob}/support-bundle/${bundleId}`)).status).toBe(404);
  });

  it('is refused by the server as soon as the configuration forbids it', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    const path = '/v1/jobs/job/support-bundle';
    const configure = async (bundles) => {
      const { etag } = (await sluice.admin.get('/v1/config')).headers;
      await sluice.admin.put('/v1/config', { bundles }, { 'if-match': etag });
    };
    const forbidden = { status: 403, body: { code: 'downloads-forbidden' } };
    await alice.put(`${attemptPath('job')}/profile/full`, profile());
    const { bundleId } = await requestBundle(alice, 'job');

    await configure({ downloads: 'admins' });
    expect(await alice.post(path)).toMatchObject(forbidden);
    expect(await alice.get(`${path}/${bundleId}`)).toMatchObject(forbidden);
    expect((await sluice.admin.post(path)).status).toBe(200);
    await configure({ downloads: 'nobody' });
    expect(await sluice.admin.post(path)).toMatchObject(forbidden);
    await configure({ minRedaction: 'identifiers' });
    expect(await alice.post(path, { redaction: 'literals' })).toMatchObject(forbidden);
    expect((await alice.post(path)).body.redaction).toBe('identifiers');
  });

  it('expires after a day and leaves the disk, as does an upload that nobody took in', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    await alice.put(`${attemptPath('job')}/profile/full`, profile());
    const { url } = (await alice.post(`${attemptPath('job')}/uploads`)).body;
    await fetch(url, { method: 'PUT', body: '{}' });
    const { bundleId } = await requestBundle(alice, 'job');
    await sluice.cleanUp();
    expect(await objects(sluice)).toHaveLength(3);

    sluice.clock.advance(86_401_000);
    const expired = await alice.get(`/v1/jobs/job/support-bundle/${bundleId}`);
    expect(expired).toMatchObject({ status: 410, body: { code: 'bundle-expired' } });
    await sluice.cleanUp();
    expect(await objects(sluice)).toEqual(await objects(sluice, 'parts/'));
    expect(await objects(sluice)).toHaveLength(1);
  });

  it('hides a literal with millions of doubled quotes', async () => {
    const alice = (await startSluice()).as('alice');
    const query = `SELECT '${"''".repeat(4.5e6)}Jane' FROM staff`;
    await upload(alice, attemptPath('job'), 'full', JSON.stringify({ query, plan: query }));
    const bundle = await openBundle(alice, 'job');
    expect(bundle.json('profile_attempt_0.json').query).toMatch(/^SELECT '.*' FROM staff$/);
    expect(bundle.all).not.toContain('Jane');
  });

  it('is built by the worker when it is large, which tells of a failure too', async () => {
    const s3 = await startStoreProxy(await startStockS3());
    onTestFinished(s3.stop);
    const sluice = await startSluice({ s3Endpoint: s3.url });
    const alice = sluice.as('alice');
    const text = JSON.stringify(profile([], { plan: ' '.repeat(8.1e6) }));
    await upload(alice, attemptPath('job'), 'full', text);
    const bundle = await openBundle(alice, 'job', { redaction: 'credentials' });
    expect(bundle.texts['profile_attempt_0.json'] === text).toBe(true);

    const errors = vi.spyOn(console, 'error');
    onTestFinished(() => errors.mockRestore());
    const failureLogged = new Promise((resolve) => {
      errors.mockImplementation((message) => message === 'bundle failed' && resolve());
    });
    s3.intercept = () => undefined;
    const { status, headers } = await alice.post('/v1/jobs/job/support-bundle', {
      redaction: 'credentials',
    });
    expect(status).toBe(202);
    await failureLogged;
    expect((await alice.get(headers.location)).body.detail).toMatch(/Building the bundle failed/);
  });
});
