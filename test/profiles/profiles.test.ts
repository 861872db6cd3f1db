import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { maxPartBytes } from '../../shared/profiles/limits.ts';
import { stillClock } from '../support/clocks.ts';
import { startSharedStore } from '../support/shared-store.ts';
import { startSluice } from '../support/sluice.ts';
import { attemptPath, objects, profile, report, thread, upload } from './fixtures.ts';

const path = attemptPath('job');

describe('profiles', () => {
  it('gives back 64-bit integers and NaN exactly, whole or merged', async () => {
    const alice = (await startSluice()).as('alice');
    const id = '"id":{"part1":9223372036854775807,"part2":-9007199254740993}';
    const metric = '"metric":[{"doubleValue":NaN},{"longValue":9007199254740993}]';
    await alice.put(`${path}/profile/planning`, gzipSync(`{${id}}`));
    expect((await alice.get(`${path}/profile`)).text).toBe(`{${id}}`);
    const fragments = `{"fragments":[{"profile":{"operatorProfile":[{${metric}}]}}]}`;
    await alice.put(`${path}/profile/executors/n1`, fragments);
    const { text } = await alice.get(`${path}/profile`);
    expect(text).toContain(id);
    expect(text).toContain(metric);
  });

  it('keeps a part as it was written, unless a repeated key could hide a secret', async () => {
    const alice = (await startSluice()).as('alice');
    const stored = async (text, sequence) => {
      await alice.put(`${path}/profile/full?sequence=${sequence}`, text);
      return (await alice.get(`${path}/profile`)).text;
    };
    const written = '{ "id": {"part1": 9223372036854775807}, "start": 1.0, "plan": "a: \\u0041" }';
    expect(await stored(written, 1)).toBe(written);
    expect(await stored('{"plan": "password=hunter22", "plan": "b"}', 2)).toBe('{"plan":"b"}');
  });

  it('is live while the job runs, cached once it has ended, and takes in a late part', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    const read = async () => (await alice.get(`${path}/profile`)).body;
    await alice.put(`${path}/profile/executors/n0`, report(0, [[0, thread(0)]]));
    expect(await read()).toMatchObject({ code: 'not-found' });

    await alice.put(`${path}/profile/planning`, { state: 1 });
    expect(await read()).toMatchObject({ state: 1, totalFragments: 1 });
    expect(await objects(sluice, 'merged/')).toEqual([]);

    await alice.put(`${path}/profile/tail`, profile());
    const ended = await read();
    expect((await objects(sluice, 'merged/')).map(({ text }) => JSON.parse(text))).toEqual([ended]);
    expect(await read()).toEqual(ended);

    await alice.put(`${path}/profile/executors/n1`, report(1, [[0, thread(1)]]));
    expect(await read()).toMatchObject({ state: 2, totalFragments: 2 });
  });

  it('keeps only the last two merges of a profile that changes while it is watched', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    await alice.put(`${path}/profile/tail`, profile());
    for (const id of [0, 1, 2, 3]) {
      await alice.put(`${path}/profile/executors/n${id}`, report(id, [[0, thread(id)]]));
      await alice.get(`${path}/profile`);
    }
    const kept = (await objects(sluice, 'merged/')).map(({ text }) => JSON.parse(text));
    expect(kept.map(({ totalFragments }) => totalFragments).sort()).toEqual([3, 4]);
  });

  it('lets the last of two unnumbered reports count, but not a lower number', async () => {
    const sluice = await startSluice({ clock: stillClock() });
    const alice = sluice.as('alice');
    const put = async (query, plan) => {
      sluice.clock.advance(1);
      return (await alice.put(`${path}/profile/full${query}`, profile([], { plan }))).body.current;
    };
    expect([await put('', 'a'), await put('', 'b')]).toEqual([true, true]);
    expect([await put('?sequence=2', 'c'), await put('?sequence=1', 'd')]).toEqual([true, false]);
    expect((await alice.get(`${path}/profile`)).body.plan).toBe('c');
  });

  it('takes a large part by presigned upload, and gives it back by a redirect', async () => {
    const sluice = await startSluice();
    const alice = sluice.as('alice');
    const text = JSON.stringify(profile([], { plan: ' '.repeat(6.4e6) }));
    expect((await alice.put(`${path}/profile/full`, text)).body.detail).toMatch(/presigned/);

    const { body } = await alice.post(`${path}/uploads`, { sizeBytes: text.length });
    expect(body.url).not.toMatch(/checksum/i);
    const finish = (caller) => caller.put(`${path}/profile/full?uploadId=${body.uploadId}`);
    expect((await finish(alice)).status).toBe(404);
    expect((await fetch(body.url, { method: 'PUT', body: '{}' })).status).toBe(403);
    expect((await fetch(body.url, { method: 'PUT', body: text })).status).toBe(200);
    expect((await finish(sluice.as('bob'))).status).toBe(404);
    expect((await finish(alice)).body).toEqual({ current: true, credentialsMasked: 0 });
    expect(await objects(sluice, 'uploads/')).toEqual([]);
    expect((await finish(alice)).body).toEqual({ current: true, credentialsMasked: 0 });

    expect((await alice.get(`${path}/profile`)).status).toBe(307);
    const headers = { authorization: `Bearer ${await alice.token}` };
    const followed = await fetch(`${sluice.url}${path}/profile`, { headers });
    expect((await followed.text()) === text).toBe(true);
  });

  it("shows nobody another's profile, and lets a service report for a user", async () => {
    const sluice = await startSluice();
    const [alice, bob] = [sluice.as('alice'), sluice.as('bob')];
    expect((await bob.put(`${path}/profile/full?user=alice`, profile())).status).toBe(403);
    await sluice.service.put(`${path}/profile/planning?user=alice`, { state: 1 });
    await sluice.service.put(`${path}/profile/tail`, profile());
    expect((await sluice.service.put(`${path}/profile/full?user=bob`, {})).status).toBe(409);
    expect((await alice.get(`${path}/profile`)).body.state).toBe(2);
    const replies = await Promise.all([
      bob.get('/v1/jobs/job'),
      bob.get(`${path}/profile`),
      bob.get(`${path}/diagnosis`),
      bob.put(`${path}/profile/full`, profile()),
      bob.post(`${path}/uploads`),
      bob.post(`${path}/logs`, { records: [] }),
    ]);
    expect(replies.map(({ status }) => status)).toEqual(replies.map(() => 404));
  });

  it('refuses what is broken, deep or too large, and changes nothing', async () => {
    const store = await startSharedStore();
    const sluice = await store.startServer();
    const alice = sluice.as('alice');
    await alice.put(`${path}/profile/full`, profile());
    const before = [await store.items(), await objects(sluice)];

    const mebibyteOfSpace = gzipSync(Buffer.alloc(2 ** 20, ' '));
    const expandsPastLimit = Buffer.concat(Array(1000).fill(mebibyteOfSpace));
    const cases = [
      ['{"query": "SELECT', 400, /ends early/],
      [`{"plan":${'['.repeat(1e5)}${']'.repeat(1e5)}}`, 400, /nested more than 1000 levels/],
      [expandsPastLimit, 413, /expands to more than 200 MiB/],
    ];
    for (const [bytes, status, detail] of cases) {
      const refusal = { status, body: { detail: expect.stringMatching(detail) } };
      expect(await alice.put(`${path}/profile/full`, bytes)).toMatchObject(refusal);
    }
    expect((await upload(alice, attemptPath('new'), 'full', '{"query"')).status).toBe(400);
    expect((await alice.post(`${path}/uploads`, { sizeBytes: maxPartBytes + 1 })).status).toBe(413);
    expect([await store.items(), await objects(sluice)]).toEqual(before);
  });
});
