import { describe, expect, it } from 'vitest';
import { ask, granted, inTurn, release, states, totals } from './lease-calls.ts';
import { startTwoServers } from './start-servers.ts';
import { failEach, gateWrite } from './store-faults.ts';

describe('cleanup', () => {
  it('frees what has expired, ends its records, and leaves no ticket', async () => {
    const { ann, clock, cleanUp, store } = await startTwoServers({ limit: 2, lookahead: 2 });
    await inTurn(8, () => ask(ann));
    clock.advance(32_000);
    await cleanUp();
    const items = await store.items();
    expect(items.find(({ pk }) => pk === 'gate#q')).toMatchObject({
      entries: expect.toSatisfy((e) => Object.keys(e).length === 0),
    });
    expect(items.filter(({ pk }) => pk.startsWith('tickets#'))).toEqual([]);
    expect(items.flatMap(({ lease0 }) => lease0?.ending?.code ?? [])).toEqual(
      Array(8).fill('lease-expired'),
    );
  });

  it('finds a ticket whose mark was never written', async () => {
    const { ann, proxy, cleanUp } = await startTwoServers({ limit: 1, lookahead: 0 });
    const holder = await granted(ann);
    const mend = failEach(proxy, /DELETE #moved/);
    expect((await ask(ann)).status).toBe(503);
    mend();
    await release(ann, holder);
    await cleanUp();
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
  });

  it('ends a record that never got a place, and no other', async () => {
    const { ann, proxy, clock, cleanUp } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann, { ttlSeconds: 3600 });
    const mend = failEach(proxy, gateWrite);
    expect((await ask(ann, { jobId: 'placeless' })).status).toBe(503);
    mend();
    clock.advance(61_000);
    await cleanUp();
    expect((await ask(ann, { jobId: 'placeless' })).body.code).toBe('lease-expired');
    expect(await states(ann, [holder])).toEqual(['granted']);
  });
});
