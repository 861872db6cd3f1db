import { describe, expect, it } from 'vitest';
import { gateWrite, loseNextReply, matching, requestsOf } from '../support/store-faults.ts';
import {
  ask,
  atOnce,
  granted,
  inTurn,
  oneQueue,
  putConfig,
  queued,
  release,
  states,
  totals,
} from './lease-calls.ts';
import { startServer, startTwoServers } from './start-servers.ts';

describe('faults that other semaphores have had', () => {
  it('loses no slot to waiters that disconnect: a grant and a cancellation cannot both win', async () => {
    const { ann, ann2 } = await startTwoServers({ limit: 3, lookahead: 2 });
    const leases = await inTurn(40, async () => (await ask(ann)).body);
    await Promise.all(leases.map((lease, i) => release(i % 2 ? ann : ann2, lease)));
    await atOnce(3, () => granted(ann));
    expect(await totals(ann)).toMatchObject({ running: 3, queued: 0 });
  });

  it('takes a renewal that landed twice as one', async () => {
    const { ann, proxy, clock } = await startTwoServers({ limit: 1 });
    const holder = await granted(ann);
    clock.advance(20_000);
    loseNextReply(proxy, gateWrite);
    expect(await states(ann, [holder])).toEqual(['granted']);
    expect(await states(ann, [holder])).toEqual(['granted']);
  });

  it('knows its own entry when a retried append fails against its first try', async () => {
    const { ann, proxy } = await startTwoServers({ limit: 1 });
    loseNextReply(proxy, gateWrite);
    const holder = await granted(ann);
    const waiter = await queued(ann);
    loseNextReply(proxy, gateWrite);
    await release(ann, holder);
    expect(await states(ann, [waiter])).toEqual(['granted']);
  });

  it('releases under load with one write each, since a release depends on no shared version', async () => {
    const { ann, ann2, proxy } = await startTwoServers({ limit: 50 });
    const leases = await atOnce(50, () => granted(ann));
    const requests = await requestsOf(proxy, () =>
      atOnce(50, (i) => release(i % 2 ? ann : ann2, leases[i])),
    );
    expect(matching(requests, gateWrite)).toHaveLength(50);
    expect(await totals(ann)).toMatchObject({ running: 0 });
  });

  it('fills every free slot, though the waiter at the head is dead', async () => {
    const { ann, admin } = await startTwoServers({ limit: 1, lookahead: 0 });
    const [, , ...live] = await inTurn(50, async () => (await ask(ann)).body);
    await putConfig(admin, oneQueue({ limit: 50, lookahead: 0 }));
    expect(await totals(ann)).toMatchObject({ running: 50, queued: 0 });
    expect(new Set(await states(ann, live))).toEqual(new Set(['granted']));
  });

  it('names the limit that holds a query in `reason`', async () => {
    const { ann, bob, admin } = await startServer({
      queues: { q: { limit: 2, perUserLimit: 1, direct: true }, r: { limit: 9, direct: true } },
      capacities: { c: { limit: 3, shares: { q: 1, r: 1 } } },
    });
    const limitOn = async (caller, queue) => (await queued(caller, { queue })).reason.split(':')[0];
    for (const caller of [ann, bob]) await granted(caller);
    await granted(ann, { queue: 'r' });
    expect(await limitOn(ann, 'q')).toBe('queues.q.perUserLimit');
    expect(await limitOn(admin, 'q')).toBe('queues.q.limit');
    expect(await limitOn(ann, 'r')).toBe('capacities.c.limit');
    await admin.post('/v1/queues/r/pause', {});
    expect(await limitOn(ann, 'r')).toBe('queues.r is paused');
  });
});
