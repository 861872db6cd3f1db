import { expect, it, vi } from 'vitest';
import { Replay } from '../../clients/what-if/replay/replay.ts';
import { release, states } from '../admission/lease-calls.ts';
import { movableClock, startSluice } from '../support/sluice.ts';
import { candidate, logOf, poisson } from './workloads.ts';

// These take seconds of CPU, and a loaded machine must not fail them.
vi.setConfig({ testTimeout: 240_000 });

const rules = [
  { name: 'banned', when: { user: 'user3' }, reject: 'No' },
  { name: 'urgent', when: { user: 'user2' }, priority: 5 },
];
const shares = { SMALL: 2, LARGE: 1 };

const scenarios = {
  'timeouts and maxQueued': [
    {
      queues: { SMALL: { limit: 2, maxQueued: 3 }, LARGE: { limit: 1, queueTimeoutSeconds: 0.7 } },
    },
    ['queue-timeout', 'queue-full'],
  ],
  'rules, fair shares, caps and maxRunSeconds': [
    {
      queues: {
        SMALL: { limit: 3, fairShare: true, maxRunSeconds: 1 },
        LARGE: { perUserLimit: 1 },
      },
      rules,
    },
    ['rejected-by-rule', 'runtime-exceeded'],
  ],
  'a shared capacity': [
    { queues: { LARGE: { limit: 1 } }, capacities: { all: { limit: 3, shares } }, rules },
    [],
  ],
  'wide leases and a memory budget': [
    {
      queues: {
        SMALL: { limit: 6, fairShare: true, perUserLimit: 4 },
        LARGE: { limit: 3, memoryPerSlotBytes: 100 },
      },
    },
    ['too-wide'],
    (index) => (index % 3 === 0 ? { slots: 1 + (index % 4) } : { memoryBytes: 15 * index }),
  ],
  "nested capacities, wide leases and a cap on each user's waiters": [
    {
      queues: { SMALL: { maxQueuedPerUser: 2 }, LARGE: { limit: 2 }, other: { limit: 9 } },
      capacities: {
        all: { limit: 5, shares: { inner: 2, other: 1 } },
        inner: { limit: 3, shares },
      },
      rules: [{ name: 'apart', when: { user: 'user1' }, queue: 'other' }, rules[1]],
    },
    ['queue-full'],
    (index) => ({ slots: index % 4 === 0 ? 2 : 1 }),
  ],
  'a lookahead, and a queue that is not enforced': [
    {
      queues: {
        SMALL: { limit: 2, fairShare: true, lookahead: 4 },
        LARGE: { limit: 1, enforce: false },
      },
      rules,
    },
    [],
  ],
};

it.each(Object.entries(scenarios))(
  'agrees with a live run: %s',
  async (_, [document, fates, widthOf]) => {
    const queries = [...poisson({ count: 30, load: 9, users: 4 })].map((query, index) => ({
      ...query,
      ...widthOf?.(index),
      arrivedAt: Math.round(query.arrivedAt),
      runMs: Math.ceil(query.runMs),
    }));
    const { config } = candidate(document);
    const replay = new Replay(logOf(queries), config);
    const replayed = queries.map((_, index) => ({
      fate: replay.fateOf(index),
      waitMs: replay.waitMs.at(index),
      wouldWait: replay.wouldWait.at(index) === 1,
    }));

    const live = await runLive(queries, config);
    expect(replayed).toEqual(live);
    expect(live.map(({ fate }) => fate)).toEqual(expect.arrayContaining(fates));
    expect(live.filter(({ waitMs }) => waitMs > 0).length).toBeGreaterThan(5);
  },
);

/** Plays the queries against the real handlers, on a clock that only moves from event to event. */
async function runLive(queries, config) {
  let now = queries[0].arrivedAt;
  const { service } = await startSluice({ config, clock: { ...movableClock(), now: () => now } });
  const runs = queries.map((query) => ({ ...query, dueAt: query.arrivedAt, waitMs: 0 }));

  function learn(run, state) {
    const { queueTimeoutSeconds, maxRunSeconds = Infinity } = config.queues[run.lease.queue] ?? {};
    Object.assign(run, { state, waitMs: now - run.arrivedAt, dueAt: Infinity });
    if (state === 'queued') run.dueAt = run.arrivedAt + 1000 * queueTimeoutSeconds;
    if (state === 'granted') run.dueAt = now + Math.min(run.runMs, 1000 * maxRunSeconds);
  }

  for (;;) {
    const run = runs.reduce((a, b) => (b.dueAt < a.dueAt ? b : a));
    if (run.dueAt === Infinity) break;
    now = run.dueAt;
    if (!run.lease) {
      const { user, cost, slots, memoryBytes } = run;
      const request = { user, cost, slots, memoryBytes, waitSeconds: 0 };
      run.lease = (await service.post('/v1/leases', request)).body;
      learn(run, run.lease.state ?? run.lease.code.replace('invalid-request', 'too-wide'));
      continue;
    }
    if (run.state === 'granted') {
      const [state] = await states(service, [run.lease]);
      await release(service, run.lease);
      Object.assign(run, { state: state === 'granted' ? 'released' : state, dueAt: Infinity });
    }
    const waiting = runs.filter(({ state }) => state === 'queued');
    const leases = waiting.map(({ lease }) => lease);
    const latest = leases.length > 0 ? await states(service, leases) : [];
    for (const [index, state] of latest.entries()) learn(waiting[index], state);
  }
  return runs.map(({ state, waitMs, lease }) => ({
    fate: state,
    waitMs,
    wouldWait: lease.wouldWaitFor !== undefined,
  }));
}
