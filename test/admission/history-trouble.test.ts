import { describe, expect, it } from 'vitest';
import { jobKey } from '../../shared/jobs/job-item.ts';
import { startSluice } from '../support/sluice.ts';
import { failEach, stallNext } from '../support/store-faults.ts';
import { ask, granted, oneQueue, queued, release, renew, totals } from './lease-calls.ts';
import { startTwoServers } from './start-servers.ts';

const dayMs = 86_400_000;

describe('a record that cannot be written', () => {
  it('leaves no entry behind', async () => {
    const { ann, proxy } = await startTwoServers({ limit: 1 });
    failEach(proxy, 'record.upsert');
    expect((await ask(ann, { ttlSeconds: 3600 })).status).toBe(503);
    expect(await totals(ann)).toMatchObject({ running: 0 });
  });

  it('does not cost a retry its slot, if the write had landed after all', async () => {
    const { ann, ann2, bob, proxy } = await startTwoServers({ limit: 1 });
    const mend = failEach(proxy, 'record.upsert', (forward) => forward().then(() => undefined));
    const takeBack = stallNext(proxy, 'gate.removeUnchanged');
    const firstTry = ask(ann, { jobId: 'j' });
    await takeBack.reached;
    mend();
    await granted(ann2, { jobId: 'j' });
    await takeBack.resume();
    expect((await firstTry).status).toBe(503);
    await queued(bob);
  });
});

describe('a job near the end of its retention', () => {
  async function startOldJob(ageMs) {
    const sluice = await startSluice({
      config: oneQueue({ limit: 1 }),
      settings: { retentionDays: 1 },
    });
    const ann = sluice.as('ann');
    await release(ann, await granted(ann, { jobId: 'j' }));
    sluice.clock.advance(ageMs);
    return { ...sluice, ann };
  }

  it('gets no new attempt once that is past', async () => {
    const { ann } = await startOldJob(dayMs + 1000);
    expect((await ask(ann, { jobId: 'j', attempt: 1 })).body).toMatchObject({
      code: 'job-conflict',
      detail: expect.stringContaining('past its retention'),
    });
    expect(await totals(ann)).toMatchObject({ running: 0 });
  });

  it('is kept for as long as its lease is renewed, and then deleted', async () => {
    const { ann, clock, cleanUp, platform } = await startOldJob(dayMs - 60_000);
    const request = { jobId: 'j', attempt: 1, ttlSeconds: 3600 };
    const lease = await granted(ann, request);
    for (let turn = 0; turn < 4; turn++) {
      clock.advance(3_000_000);
      await cleanUp();
      expect((await platform.table.get(jobKey('j')))?.deleteAt * 1000).toBeGreaterThan(clock.now());
      expect((await renew(ann, lease)).body.state).toBe('granted');
    }
    await granted(ann, request);
    await release(ann, lease);
    clock.advance(dayMs);
    await cleanUp();
    expect(await platform.table.get(jobKey('j'))).toBeUndefined();
  });
});

describe('a record that is full', () => {
  const [label, error] = ['語'.repeat(256), '語'.repeat(2000)];
  const request = { jobId: 'j', label, tag: label, sql: '語'.repeat(32_000) };

  it('frees every slot, and takes none for an attempt that it refuses', async () => {
    const ann = (await startSluice({ config: oneQueue({ limit: 1 }) })).as('ann');
    let reply = await ask(ann, request);
    for (let attempt = 1; reply.status === 200; attempt++) {
      expect((await release(ann, reply.body, { error })).status).toBe(200);
      reply = await ask(ann, { ...request, attempt });
    }
    expect(reply.body.code).toBe('too-large');
    expect(await totals(ann)).toMatchObject({ running: 0 });
    expect((await ann.get('/v1/jobs/j')).body.attempts.at(-1).endCode).toBe('released');
  });

  it('still notes a grant and an ending, with not a byte to spare', async () => {
    const { as, platform } = await startSluice({ config: oneQueue({ limit: 1 }) });
    const ann = as('ann');
    await release(ann, await granted(ann, request), { error });
    const holder = await granted(ann);
    const waiter = await queued(ann, { ...request, attempt: 1 });
    const item = await platform.table.get(jobKey('j'));
    for (let [length, step] = [0, 2 ** 18]; step >= 1; step /= 2) {
      const padded = { ...item, padding: 'x'.repeat(length + step) };
      if (await platform.table.put(padded).catch(() => false)) length += step;
    }

    await release(ann, holder);
    expect((await renew(ann, waiter)).body.state).toBe('granted');
    await release(ann, waiter, { outcome: 'failed', error });
    expect((await ann.get('/v1/jobs/j')).body.state).toBe('failed');
    expect((await ask(ann, { ...request, attempt: 1 })).body.code).toBe('released');
  });
});
