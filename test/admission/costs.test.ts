import { describe, expect, it } from 'vitest';
import { isWrite, startSharedStore } from '../support/shared-store.ts';
import { granted, oneQueue, release } from './lease-calls.ts';
import { gateWrite, matching } from './store-faults.ts';

describe('the cost of a query with a free slot', () => {
  it.each([
    ['a plain queue', {}, {}],
    ['a long lease', {}, { ttlSeconds: 3600 }],
    ['a queue with caps and fair shares', { perUserLimit: 2, fairShare: true }, {}],
  ])(
    'is one round trip to allocate, one to release, and 4 writes: %s',
    async (_name, settings, fields) => {
      const store = await startSharedStore();
      const now = Date.now();
      const clock = { ...store.clock, now: () => now };
      const ann = (
        await store.startServer({ clock, config: oneQueue({ limit: 10, ...settings }) })
      ).as('ann');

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

  it('is still one round trip when the configuration is due to be read again', async () => {
    const store = await startSharedStore();
    let now = Date.now();
    const clock = { ...store.clock, now: () => now };
    const ann = (await store.startServer({ clock, config: oneQueue({ limit: 10 }) })).as('ann');
    now += 3000;
    const { trips } = await store.roundTrips(() => granted(ann));
    expect(trips.map((trip) => trip.map(({ action }) => action).sort())).toEqual([
      ['GetItem', 'UpdateItem', 'UpdateItem'],
    ]);
  });
});
