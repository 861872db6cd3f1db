import { randomBytes } from 'node:crypto';
import { readdir, readFile, stat, truncate, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { largeProfileText, profile, report, thread } from '../profiles/fixtures.ts';
import { scratchFolder, startSluice } from '../support/sluice.ts';
import { clientOf } from './support.ts';

describe('uploadProfile', () => {
  it('sends an object, a text or gzip in one call each', async () => {
    const { sluice, network } = clientOf(await startSluice());
    const text = JSON.stringify(profile());
    const forms = {
      object: profile(),
      text,
      gzip: gzipSync(text),
      bytes: await new Blob([text]).arrayBuffer(),
    };
    for (const [jobId, form] of Object.entries(forms)) {
      await sluice.uploadProfile({ jobId, profile: form });
      expect(JSON.parse(await sluice.readProfile({ jobId }))).toEqual(profile());
    }
    expect(network.requests).toHaveLength(8);
  });

  it('refuses what would be stored as an empty profile', async () => {
    const { sluice } = clientOf(await startSluice());
    for (const form of [Promise.resolve(profile()), new Blob(['{"start":1}'])]) {
      await expect(sluice.uploadProfile({ jobId: 'j', profile: form })).rejects.toThrow('of type');
    }
  });

  it('sends parts to their own routes', async () => {
    const { sluice } = clientOf(await startSluice());
    const attempt = { jobId: 'j', attempt: 2 };
    await sluice.uploadProfile({ ...attempt, part: 'planning', profile: profile() });
    const executor = { part: 'executor', nodeId: 'n1', profile: report(1, [[0, thread(5)]]) };
    await sluice.uploadProfile({ ...attempt, ...executor, sequence: 3 });
    const older = await sluice.uploadProfile({ ...attempt, ...executor, sequence: 2 });
    expect(older.current).toBe(false);
    const { fragmentProfile } = JSON.parse(await sluice.readProfile(attempt));
    expect(fragmentProfile).toMatchObject([{ minorFragmentProfile: [{ minorFragmentId: 5 }] }]);
  });

  it('switches to presigned URLs, both ways, for a profile too large for Lambda', async () => {
    const { sluice, network } = clientOf(await startSluice());
    const noise = new Uint32Array(randomBytes(4_400_000).buffer);
    const text = JSON.stringify(profile([], { noise: [...noise] }));
    const progress = [];
    const onProgress = (done, total) => progress.push(done / total);
    await sluice.uploadProfile({ jobId: 'j', profile: text, onProgress });
    expect(network.requests[0].path).toMatch(/uploads$/);
    expect([progress[0] < 0.1, progress.at(-1)]).toEqual([true, 1]);
    expect((await sluice.readProfile({ jobId: 'j' })) === text).toBe(true);
  });

  it('refuses a file past the limit before it reads or sends any of it', async () => {
    const { sluice, network } = clientOf(await startSluice());
    const file = join(await scratchFolder(), 'huge.json');
    await writeFile(file, '');
    await truncate(file, 3 * 2 ** 30);
    await expect(sluice.uploadProfile({ jobId: 'j', file })).rejects.toThrow('at most 200 MiB');
    expect(network.requests).toEqual([]);
  });
});

describe('saveBundle', () => {
  it('waits for a bundle that a worker builds, and writes a file that only its owner reads', async () => {
    const { sluice, network } = clientOf(await startSluice());
    await sluice.uploadProfile({ jobId: 'j', profile: largeProfileText(12e6) });
    const folder = join(await scratchFolder(), 'cases');
    let doneBytes;
    const onProgress = (done) => {
      doneBytes = done;
    };
    const { path, sizeBytes } = await sluice.saveBundle({ jobId: 'j', folder, onProgress });

    expect(network.requests.at(-1).method).toBe('GET');
    expect(await readdir(folder)).toEqual([basename(path)]);
    const { size, mode } = await stat(path);
    expect([size, doneBytes, mode & 0o777]).toEqual([sizeBytes, sizeBytes, 0o600]);
  });

  it('leaves an earlier file as it was when the download is stopped', async () => {
    const { sluice } = clientOf(await startSluice());
    await sluice.uploadProfile({ jobId: 'j', profile: largeProfileText(2e6) });
    const folder = await scratchFolder();
    const file = join(folder, 'case.zip');
    await writeFile(file, 'earlier');
    const onProgress = () => {
      throw new Error('stopped');
    };
    await expect(sluice.saveBundle({ jobId: 'j', file, onProgress })).rejects.toThrow('stopped');
    expect([await readdir(folder), await readFile(file, 'utf8')]).toEqual([
      ['case.zip'],
      'earlier',
    ]);
  });
});
