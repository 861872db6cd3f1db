import { describe, expect, it } from 'vitest';
import { mapLimited } from '../../shared/core/map-limited.ts';
import { isWrite, startSharedStore } from '../support/shared-store.ts';
import { granted, inTurn, oneQueue, queued, release, renew } from './lease-calls.ts';
import { gateWrite, matching, requestsOf } from './store-faults.ts';

describe('the cost of a query in a deep line', () => {
  it('is no more with 3,000 waiting than with 300', async () => {
    const store = await startSharedStore();
    let now = Date.now();
    const clock = { ...store.clock, now: () => now };
    const ann = (await store.startServer({ clock, config: oneQueue({ limit: 20 }) })).as('ann');
    const join = () => {
      now++;
      return queued(ann);
    };
    const line = [...(await inTurn(20, () => granted(ann))), ...(await inTurn(300, join))];

    /** Two batches of queries: each time one ends, the next learns of its grant, and one more arrives. */
    async function costOfQuery() {
      const requests = await requestsOf(store.proxy, () =>
        inTurn(48, async () => {
          await release(ann, line.shift());
          expect((await renew(ann, line[19])).body.state).toBe('granted');
          line.push(await join());
        }),
      );
      const counts = [requests, requests.filter(isWrite), matching(requests, gateWrite)];
      const [all, writes, onGate] = counts.map(({ length }) => length / 48);
      return { all, writes, onGate };
    }

    await costOfQuery();
    const shallow = await costOfQuery();
    await mapLimited(Array(2700).keys(), 16, join);
    const deep = await costOfQuery();
    expect(deep).toEqual(shallow);
    expect(deep.writes).toBeLessThanOrEqual(9);
    expect(deep.onGate).toBeLessThanOrEqual(3.5);
  }, 180_000);
});
