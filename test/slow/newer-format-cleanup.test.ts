import { describe, expect, it } from 'vitest';
import { granted } from '../admission/lease-calls.ts';
import { poolCalls } from '../pools/pool-calls.ts';
import { attemptPath, profile } from '../profiles/fixtures.ts';

import { kinds, startWithEveryKind } from '../upgrading/every-kind.ts';

describe('an item of a newer format', () => {
  const visited = ['gate', 'ticket', 'job', 'pool slot', 'count of engines', 'polling counter'];
  it.each(visited)('does not keep cleanup from the other items: %s', async (kind) => {
    const { admin, ann, as, clock, cleanUp, logs, store, makeNewer } = await startWithEveryKind();
    const expectUnchanged = await makeNewer(kinds[kind][0]);
    await granted(ann, { queue: 'other', jobId: 'other' });
    await poolCalls(as('bob')).tryAcquire();
    await ann.put(`${attemptPath('silent')}/profile/planning`, profile([], { state: 1 }));
    clock.advance(3_600_000);
    await cleanUp();
    await expectUnchanged();
    expect(logs).toContainEqual(expect.objectContaining({ level: 'warn', format: 2 }));
    const items = await store.items();
    expect(items.find(({ pk }) => pk === 'gate#other').entries).toEqual({});
    for (const job of ['other', 'silent']) {
      expect((await admin.get(`/v1/jobs/${job}`)).body.state).toBe('failed');
    }
    const slots = items.filter(({ pk, format }) => pk.startsWith('pools#slots') && format === 1);
    expect(slots.flatMap(({ engines }) => Object.keys(engines))).toEqual([]);
    if (kind !== 'gate') expect(items.find(({ pk }) => pk === 'gate#q').entries).toEqual({});
    // Cleanup cannot tell whether a lease has a place in what it cannot read.
    const unknown = { gate: 'holder', ticket: 'waiter' }[kind];
    if (unknown) expect((await admin.get(`/v1/jobs/${unknown}`)).body.endedAt).toBeUndefined();
  });

  it('outlasts its retention in local mode, while other jobs do not', async () => {
    const { clock, cleanUp, store, makeNewer } = await startWithEveryKind();
    const expectUnchanged = await makeNewer(/^job#.* holder$|#log#/);
    clock.advance(31 * 86_400_000);
    await cleanUp();
    await expectUnchanged();
    const jobs = (await store.items()).filter(({ pk }) => pk.startsWith('job#'));
    expect(jobs.map(({ sk }) => sk)).toEqual(['holder']);
  });
});
