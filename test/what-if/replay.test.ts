import { expect, it, vi } from 'vitest';
import { simulate } from '../../clients/what-if/simulate.ts';
import { candidate, logOf, monday, poisson } from './workloads.ts';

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

it('counts a timeout among the waits, and says what would wait for ever', () => {
  const query = { arrivedAt: monday, runMs: 10_000 };
  const { total, queues, notes } = outcome([query, query, { ...query, queue: 'shut' }], {
    queues: { SMALL: { limit: 1, queueTimeoutSeconds: 4 }, shut: { limit: 0 } },
  });
  expect(total).toMatchObject({ ran: 1, timedOut: 1, stranded: 1, waitMs: { p50: 0, max: 4000 } });
  expect(queues[0]).toMatchObject({ slotUse: 1, peakRunning: 1, peakQueued: 1 });
  expect(notes).toContain('With no slot and no timeout, 1 query would wait for ever.');
});

it('refuses past a cap on waiters those who would fit, but stand behind a wide one', () => {
  const query = (slots, index) => ({ arrivedAt: monday + index, runMs: 10_000, slots });
  const { total } = outcome([5, 8, 1, 1, 1, 1].map(query), {
    queues: { SMALL: { maxQueued: 2 } },
    capacities: {
      all: { limit: 20, shares: { inner: 1 } },
      inner: { limit: 10, shares: { SMALL: 1 } },
    },
  });
  expect(total).toMatchObject({ ran: 3, queueFull: 3 });
});
