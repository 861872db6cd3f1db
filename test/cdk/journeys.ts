import { gzipSync } from 'node:zlib';
import { expect, vi } from 'vitest';
import { granted, queued, release, renew, totals } from '../admission/lease-calls.ts';
import { unzip } from '../bundles/open-bundle.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, profile, thread } from '../profiles/fixtures.ts';

/** Through `q`, which has one slot. */
export async function runLease(user) {
  const first = await granted(user);
  const second = await queued(user);
  expect(await totals(user)).toMatchObject({ running: 1, queued: 1 });
  expect((await release(user, first)).status).toBe(200);
  expect((await renew(user, second)).body.state).toBe('granted');
  expect((await user.delete(`/v1/leases/${second.leaseId}`)).status).toBe(200);
  expect(await totals(user)).toMatchObject({ running: 0, queued: 0 });
}

export async function runPool(user, engine) {
  const [asUser, asEngine] = [poolCalls(user), poolCalls(engine)];
  const launch = await asUser.acquire({ poolSize: 1 });
  expect(launch.action).toBe('launch');
  expect((await asEngine.register(launch)).status).toBe(200);
  expect(await asEngine.directive(launch)).toBe('run');
  const joined = await asUser.acquire({ poolSize: 1 });
  expect(joined).toMatchObject({ action: 'connect', engineId: launch.engineId });
  expect((await asUser.renew(joined)).status).toBe(200);
  expect(await asUser.list()).toMatchObject([{ engineId: launch.engineId }]);
  expect((await asEngine.stopped(launch)).status).toBe(200);
  expect(await asUser.list()).toEqual([]);
}

export async function runBundle(user, jobId) {
  const part = gzipSync(JSON.stringify(profile([[thread(0)]])));
  expect((await user.put(`${attemptPath(jobId)}/profile/full`, part)).status).toBe(200);
  expect(await fetchBundle(user, jobId, 200)).toContain('profile_attempt_0.json');
}

/** The names of the files in a job's bundle. `firstStatus` is 202 if the worker must build it. */
export async function fetchBundle(user, jobId, firstStatus) {
  let reply = await user.post(`/v1/jobs/${jobId}/support-bundle`);
  expect(reply.status, reply.text).toBe(firstStatus);
  const { location } = reply.headers;
  await vi.waitFor(
    async () => {
      if (location) reply = await user.get(location);
      expect(reply.status).toBe(200);
    },
    { timeout: 120_000, interval: 250 },
  );
  const download = await fetch(reply.body.url);
  return Object.keys(await unzip(Buffer.from(await download.arrayBuffer())));
}
