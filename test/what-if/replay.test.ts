import { expect, it, vi } from 'vitest';
import { Line } from '../../clients/what-if/replay/line.ts';
import { simulate } from '../../clients/what-if/simulate.ts';
import { Tally } from '../../shared/admission/gate/gate.ts';
import { policyOfQueue } from '../../shared/admission/gate/gate-policy.ts';
import { admitNext } from '../../shared/admission/tickets/next-in-line.ts';
import { candidate, logOf, monday, poisson, seeded } from './workloads.ts';

// These take seconds of CPU, and a loaded machine must not fail them.
vi.setConfig({ testTimeout: 240_000 });

const outcome = (queries, document) => simulate(logOf(queries), [candidate(document)]).configs[0];

/** The chance that an arrival waits, by Erlang's C formula. */
function erlangC(slots, load) {
  let blocked = 1;
  for (let n = 1; n <= slots; n++) blocked = (load * blocked) / (n + load * blocked);
  return blocked / (1 - (load / slots) * (1 - blocked));
}

it.each([
  [1, 0.5],
  [4, 2.6],
])('agrees with Erlang C to a twentieth, on %d slots at a load of %d', (slots, load) => {
  const config = { costThreshold: 1e12, queues: { SMALL: { limit: slots } } };
  const [queue] = outcome(poisson({ count: 250_000, load }), config).queues;
  const chance = erlangC(slots, load);
  const scaleMs = 1000 / (slots - load);
  const ratios = [
    queue.waited / queue.queries / chance,
    queue.waitMs.mean / (chance * scaleMs),
    queue.waitMs.p95 / (Math.log(chance / 0.05) * scaleMs),
    queue.waitMs.p99 / (Math.log(chance / 0.01) * scaleMs),
    queue.slotUse / (load / slots),
  ];
  for (const ratio of ratios) expect(Math.abs(ratio - 1)).toBeLessThan(0.05);
});

it.each([{}, { fairShare: true }, { perUserLimit: 1 }, { fairShare: true, perUserLimit: 2 }])(
  'admits from the heads of lanes whom a scan of every waiter would, with %j',
  (settings) => {
    const { config } = candidate({ queues: { SMALL: settings } });
    const { queues } = policyOfQueue({ config, pauses: [], revision: 0 }, 'SMALL');
    const [byHeads, byScan] = [0, 1].map(() => ({ tally: new Tally(), cursors: new Map() }));
    const line = new Line(queues[0], byHeads);
    const [waiting, holders, random] = [new Set(), [], seeded(7)];
    for (let step = 0; step < 2500; step++) {
      const user = `u${Math.floor(900 * random() ** 4)}`;
      const waiter = { queue: 'SMALL', user, priority: +(random() < 0.1), rank: `${1e6 + step}` };
      line.add(waiter);
      waiting.add(waiter);
      if (random() < 0.5) continue;
      const next = admitNext(queues, () => line.contenders(), byHeads);
      expect(next).toBe(admitNext(queues, () => waiting, byScan));
      if (!next) continue;
      line.remove(next);
      line.recount(next.user);
      waiting.delete(next);
      if (holders.push(next) < 40) continue;
      const [leaver] = holders.splice(Math.floor(40 * random()), 1);
      for (const { tally } of [byHeads, byScan]) tally.add(queues[0], leaver.user, -1);
      line.recount(leaver.user);
    }
  },
);

it('counts a timeout among the waits, and says what would wait for ever', () => {
  const query = { arrivedAt: monday, runMs: 10_000 };
  const { total, queues, notes } = outcome([query, query, { ...query, queue: 'shut' }], {
    queues: { SMALL: { limit: 1, queueTimeoutSeconds: 4 }, shut: { limit: 0 } },
  });
  expect(total).toMatchObject({ ran: 1, timedOut: 1, stranded: 1, waitMs: { p50: 0, max: 4000 } });
  expect(queues[0]).toMatchObject({ slotUse: 1, peakRunning: 1, peakQueued: 1 });
  expect(notes).toContain('With no slot and no timeout, 1 query would wait for ever.');
});
