// Profiles at and past the limits of size, which take seconds and a gigabyte of memory.
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { maxPartBytes } from '../../shared/profiles/limits.ts';
import { openBundle } from '../bundles/open-bundle.ts';
import { startStockS3 } from '../jobs/stock-s3.ts';
import { attemptPath, largeProfileText, objects, profile, upload } from '../profiles/fixtures.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { startSluice } from '../support/sluice.ts';

const path = attemptPath('job');

describe('a large profile', () => {
  it('is the same in the bundle that the worker builds', async () => {
    const alice = (await startSluice()).as('alice');
    const text = largeProfileText(9e6);
    await upload(alice, path, 'full', text);
    const bundle = await openBundle(alice, 'job', { redaction: 'credentials' });
    expect(bundle.texts['profile_attempt_0.json'] === text).toBe(true);
  });

  it('is refused past each limit, and changes nothing', async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer();
    const alice = sluice.as('alice');
    await alice.put(`${path}/profile/full`, profile());
    const before = [await store.items(), await objects(sluice)];

    const mebibyteOfSpace = gzipSync(Buffer.alloc(2 ** 20, ' '));
    for (const [bytes, detail] of [
      [Buffer.concat(Array(1000).fill(mebibyteOfSpace)), /expands to more than 200 MiB/],
      [gzipSync(`{"plan":[${'0,'.repeat(26e6)}0]}`, { level: 1 }), /more than \d+ values/],
    ]) {
      expect(await upload(alice, path, 'full', bytes)).toMatchObject({
        status: 413,
        body: { code: 'too-large', detail: expect.stringMatching(detail) },
      });
    }
    expect([await store.items(), await objects(sluice)]).toEqual(before);
  });

  it('is refused unread if a bucket that takes any size has been sent too much', async () => {
    const alice = (await startSluice({ s3Endpoint: await startStockS3() })).as('alice');
    expect(await upload(alice, path, 'full', Buffer.alloc(maxPartBytes + 1))).toMatchObject({
      status: 413,
      body: { detail: expect.stringMatching(/Send at most/) },
    });
  });
});
