import { describe, expect, it } from 'vitest';
import { entryKey } from '../../shared/admission/gate/entry-key.ts';
import { rankMaker, ticketFor } from '../../shared/admission/tickets/ticket.ts';
import { TicketStore } from '../../shared/admission/tickets/ticket-store.ts';
import { mapLimited } from '../../shared/core/map-limited.ts';
import { ownerDigest } from '../../shared/jobs/lease-id.ts';
import {
  granted,
  inTurn,
  oneQueue,
  queued,
  release,
  renew,
  totals,
} from '../admission/lease-calls.ts';
import { startServer } from '../admission/start-servers.ts';
import { isWrite } from '../support/shared-store.ts';
import { gateWrite, matching, requestsOf } from '../support/store-faults.ts';

/** These never reach the front, so their tickets are enough, at a fifth of the time of allocating them. */
async function lengthenLine({ platform, clock, cleanUp }, count) {
  const now = clock.now();
  const tickets = new TicketStore(platform.table, 'q');
  const nextRank = rankMaker();
  await mapLimited(Array(count).keys(), 16, (index) => {
    const ref = { queue: 'q', owner: ownerDigest('bob'), attempt: 0, jobId: `far-${index}` };
    const lease = { queue: 'q', priority: 0, rank: nextRank(now) };
    return tickets.put(ticketFor({ ref, key: entryKey(ref), lease }, now + 30_000, 0));
  });
  await cleanUp();
}

describe('the cost of a query in a deep line', () => {
  it('is no more with 3,000 waiting than with 300', async () => {
    const sluice = await startServer(oneQueue({ limit: 20 }));
    const { ann, proxy, clock } = sluice;
    const join = () => {
      clock.advance(1);
      return queued(ann);
    };
    const line = [...(await inTurn(20, () => granted(ann))), ...(await inTurn(300, join))];

    /** Two batches of queries: each time one ends, the next learns of its grant, and one more arrives. */
    async function costOfQuery() {
      const requests = await requestsOf(proxy, () =>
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
    await lengthenLine(sluice, 2700);
    clock.advance(1);
    expect((await totals(ann)).queued).toBe(3000);
    const deep = await costOfQuery();
    expect(deep).toEqual(shallow);
    expect(deep.writes).toBeLessThanOrEqual(9);
    expect(deep.onGate).toBeLessThanOrEqual(3.5);
  }, 180_000);
});
