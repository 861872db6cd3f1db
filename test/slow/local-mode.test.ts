// What `npm start` must outlive. Each test runs it as a process of its own.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { describe, expect, it, vi } from 'vitest';
import { granted, oneQueue, putConfig, renew } from '../admission/lease-calls.ts';
import { startProcess } from '../local/start-process.ts';
import { attemptPath, largeProfileText, profile, upload } from '../profiles/fixtures.ts';
import { httpCaller } from '../support/http-caller.ts';
import { scratchFolder, secret } from '../support/sluice.ts';

const path = attemptPath('job');
const bundles = '/v1/jobs/job/support-bundle';

/** The children of a process that run this script. */
function childrenOf({ pid }, script) {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'ppid=,pid=,args=']).toString().split('\n');
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([parent, , ...args]) => Number(parent) === pid && args.join().includes(script))
    .map(([, child]) => Number(child));
}

describe('local mode', () => {
  it('renews leases while the work on profiles stands still, and outlives its death', async () => {
    const { child, url, banner, ann } = await startProcess(['--data-dir', await scratchFolder()]);
    const admin = httpCaller(url, { secret, user: 'admin', groups: ['sluice-admins'] });
    await putConfig(admin, oneQueue({ limit: 1 }));
    const lease = await granted(ann, { ttlSeconds: 600 });
    expect((await ann.put(`${path}/profile/full`, profile())).status).toBe(200);

    const authorization = `Bearer ${/#key=(\S+)/.exec(banner)[1]}`;
    const job = { jobId: 'job', attempt: 0 };
    const callAll = async () => {
      const replies = await Promise.all([
        ann.put(`${path}/profile/full`, profile()),
        ann.get(`${path}/profile`),
        ann.get(`${path}/diagnosis`),
        ann.post(bundles, {}),
        httpCaller(url).post('/console/calls/getOutline', job, { authorization }),
      ]);
      return replies.map(({ status }) => status);
    };
    const workers = childrenOf(child, 'profile-server');
    expect(workers).toHaveLength(1);
    process.kill(workers[0], 'SIGSTOP');
    const held = callAll();
    try {
      expect((await renew(ann, lease)).body.state).toBe('granted');
      expect((await ann.get('/v1/jobs/job')).status).toBe(200);
    } finally {
      process.kill(workers[0], 'SIGKILL');
    }
    expect(await held).toEqual([503, 503, 503, 503, 503]);
    await vi.waitFor(() => expect(childrenOf(child, 'profile-server')).toEqual([]), 10_000);
    expect(await callAll()).toEqual([200, 200, 200, 200, 200]);
  });

  it('says at once that a bundle was lost to kill -9', async () => {
    const flags = ['--data-dir', await scratchFolder()];
    const before = await startProcess(flags);
    await upload(before.ann, path, 'full', largeProfileText(9e6));
    const { body } = await before.ann.post(bundles, {});
    before.child.kill('SIGKILL');
    expect(body.state).toBe('building');
    await once(before.child, 'exit');

    const { ann } = await startProcess(flags);
    const reply = await ann.get(`${bundles}/${body.bundleId}`);
    // On a busy machine, the bundle may have been ready before the kill.
    expect(reply.body.state ?? reply.body.detail).toMatch(/^ready$|Ask for a new one/);
  });

  it('refuses what its disk cannot take, and loses nothing that it acknowledged', async () => {
    const flags = ['--data-dir', await scratchFolder()];
    // No file may grow past 100 kB, so writes fail part of the way, as they do on a full disk.
    const before = await startProcess(flags, 'export TSX_DISABLE_CACHE=1 && ulimit -f 200');
    const noise = (bytes) => randomBytes(bytes).toString('hex').replaceAll(/.{6}/g, 'c$& ');
    const jobIds = [];
    for (let n = 0; n < 30; n++) {
      const request = { jobId: `job-${n}`, cost: 1, sql: `SELECT ${noise(4000)}`, waitSeconds: 0 };
      const { status } = await before.ann.post('/v1/leases', request);
      expect([200, 202, 503]).toContain(status);
      if (status !== 503) jobIds.push(request.jobId);
    }
    expect(jobIds.length).toBeGreaterThan(20);

    const large = profile([], { query: noise(200_000) });
    expect(await before.ann.put(`${path}/profile/full`, large)).toMatchObject({
      status: 503,
      body: { detail: expect.stringContaining('disk, which may be full') },
    });
    await expect(upload(before.ann, path, 'full', JSON.stringify(large))).rejects.toThrow(/disk/);
    expect((await before.ann.put(`${path}/profile/full`, profile())).status).toBe(200);
    before.child.kill('SIGKILL');
    await once(before.child, 'exit');

    const { ann } = await startProcess(flags);
    const kept = (await ann.get('/v1/jobs')).body.jobs.map(({ jobId }) => jobId);
    expect(kept).toEqual(expect.arrayContaining([...jobIds, 'job']));
  });
});
