import { describe, expect, it } from 'vitest';
import {
  failEach,
  gateWrite,
  matching,
  onPartition,
  requestsOf,
  stallNext,
} from '../support/store-faults.ts';
import {
  ask,
  atOnce,
  granted,
  inTurn,
  queued,
  release,
  renew,
  states,
  totals,
} from './lease-calls.ts';
import { startServer, startTwoServers } from './start-servers.ts';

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

  it('finds a ticket that was never announced', async () => {
    const { ann, proxy, cleanUp } = await startTwoServers({ limit: 1, lookahead: 0 });
    const holder = await granted(ann);
    const mend = failEach(proxy, 'gate.announce');
    expect((await ask(ann)).status).toBe(503);
    mend();
    await release(ann, holder);
    await cleanUp();
    expect(await totals(ann)).toMatchObject({ running: 1, queued: 0 });
  });

  it('goes on counting a ticket that is renewed just as it would be dropped', async () => {
    const { ann, ann2, proxy, clock, cleanUp } = await startTwoServers({ limit: 1, lookahead: 0 });
    await granted(ann, { ttlSeconds: 3600 });
    const waiter = await queued(ann);
    clock.advance(20_000);
    const renewal = stallNext(proxy, 'ticket.renew');
    const renewed = renew(ann2, waiter);
    await renewal.reached;
    clock.advance(12_000);
    const drop = stallNext(proxy, 'ticket.drop');
    const cleaned = cleanUp();
    await drop.reached;
    await renewal.resume();
    expect((await renewed).status).toBe(202);
    await drop.resume();
    await cleaned;
    expect(await totals(ann)).toMatchObject({ queued: 1 });
  });

  it('does not count a ticket that was withdrawn while it was counting', async () => {
    const { ann, ann2, proxy, cleanUp, store } = await startTwoServers({ limit: 1, lookahead: 0 });
    await granted(ann);
    const mend = failEach(proxy, 'gate.announce');
    const [first] = [await ask(ann, { jobId: 'j' }), mend()];
    const recount = stallNext(proxy, 'gate.recount');
    const cleaned = cleanUp();
    await recount.reached;
    await release(ann2, await queued(ann2, { jobId: 'j' }));
    await recount.resume();
    await cleaned;
    const gate = (await store.items()).find(({ pk }) => pk === 'gate#q');
    expect([first.status, gate.tickets.q ?? 0]).toEqual([503, 0]);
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

  it('checks the records of many live queues with no read of a single gate', async () => {
    const names = Array.from({ length: 20 }, (_, index) => `q${index}`);
    const queues = Object.fromEntries(names.map((name) => [name, { limit: 1, direct: true }]));
    const { ann, proxy, clock, cleanUp } = await startServer({ queues });
    const leases = await atOnce(20, (i) => granted(ann, { queue: names[i], ttlSeconds: 3600 }));
    clock.advance(61_000);
    expect(matching(await requestsOf(proxy, cleanUp), onPartition('GetItem', 'gate#'))).toEqual([]);
    expect(new Set(await states(ann, leases))).toEqual(new Set(['granted']));
  });
});
