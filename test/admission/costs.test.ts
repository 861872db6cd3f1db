import { describe, expect, it } from 'vitest';
import { isWrite } from '../support/shared-store.ts';
import { gateWrite, matching } from '../support/store-faults.ts';
import { granted, oneQueue, release } from './lease-calls.ts';
import { startServer } from './start-servers.ts';

describe('the cost of a query with a free slot', () => {
  it.each([
    ['a plain queue', {}, {}],
    ['a wide lease', {}, { slots: 8 }],
    ['a long lease', {}, { ttlSeconds: 3600 }],
    ['a queue with caps and fair shares', { perUserLimit: 2, fairShare: true }, {}],
  ])(
    'is one round trip to allocate, one to release, and 4 writes: %s',
    async (_name, settings, fields) => {
      const { ann, store } = await startServer(oneQueue({ limit: 10, ...settings }));

      const allocate = await store.roundTrips(() => granted(ann, fields));
      const free = await store.roundTrips(() =>
        release(ann, allocate.result, { outcome: 'completed' }),
      );

      expect([allocate.trips.length, free.trips.length]).toEqual([1, 1]);
      const requests = [...allocate.trips, ...free.trips].flat();
      expect([
        requests.length,
        requests.filter(isWrite).length,
        matching(requests, gateWrite).length,
      ]).toEqual([4, 4, 2]);
    },
  );

  it('is one round trip more in a nested capacity, unless its gate was just seen', async () => {
    const capacities = {
      all: { limit: 9, shares: { inner: 1 } },
      inner: { limit: 5, shares: { q: 1 } },
    };
    const { ann, store, clock } = await startServer(oneQueue({ limit: 10 }, { capacities }));
    clock.advance(1500);
    const tripsOfAllocate = async () =>
      (await store.roundTrips(() => granted(ann))).trips.flatMap((trip) => trip.length);
    expect([await tripsOfAllocate(), await tripsOfAllocate()]).toEqual([[2, 1], [2]]);
  });

  it('is still one round trip when the configuration is due to be read again', async () => {
    const { ann, store, clock } = await startServer(oneQueue({ limit: 10 }));
    clock.advance(3000);
    const { trips } = await store.roundTrips(() => granted(ann));
    expect(trips.map((trip) => trip.map(({ action }) => action).sort())).toEqual([
      ['GetItem', 'UpdateItem', 'UpdateItem'],
    ]);
  });
});
