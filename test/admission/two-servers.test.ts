import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import {
  atOnce,
  granted,
  inTurn,
  oneQueue,
  putConfig,
  queued,
  release,
  renew,
  states,
  totals,
  untilGranted,
} from './lease-calls.ts';
import { patiently, startServer } from './start-servers.ts';

async function start(config) {
  const first = await startServer(config);
  const servers = [first, await first.another()];
  return { ...first, on: (index) => servers[index % 2].ann };
}

describe('two servers on one store', () => {
  it('serve 200 callers with a limit of 5, and never let more than 5 hold at once', async () => {
    const { on } = await start(oneQueue({ limit: 5 }));
    let [holding, most, isFull] = [0, 0, false];
    await atOnce(200, async (i) => {
      const lease = await untilGranted(on(i), 20);
      most = Math.max(most, ++holding);
      if (holding === 5) isFull = true;
      await expect.poll(() => isFull, patiently).toBe(true);
      await delay(10);
      holding--;
      await release(on(i + 1), lease);
    });
    expect(most).toBe(5);
    expect(await totals(on(0))).toMatchObject({ running: 0, queued: 0 });
  }, 120_000);

  it('serve callers in the order of their arrival, also past the lookahead', async () => {
    const { clock, on } = await start(oneQueue({ limit: 1 }));
    let holder = await granted(on(0));
    const waiters = await inTurn(70, (i) => {
      clock.advance(1);
      return queued(on(i));
    });
    for (const [i, waiter] of waiters.entries()) {
      await release(on(i), holder);
      const front = await states(on(i + 1), waiters.slice(i, i + 2));
      expect(front).toEqual(['granted', 'queued'].slice(0, front.length));
      holder = waiter;
    }
  });

  it('keep the place of a waiter that only comes back when it is told to', async () => {
    const { clock, on } = await start(oneQueue({ limit: 1 }));
    const holder = await granted(on(0), { ttlSeconds: 3600 });
    await atOnce(80, (i) => queued(on(i)));
    clock.advance(1);
    let waiter = await queued(on(0));
    expect(waiter.position).toBe(81);
    for (let [waitedMs, i] = [0, 0]; waitedMs < 45_000; i++) {
      clock.advance(waiter.retryAfterMs);
      waitedMs += waiter.retryAfterMs;
      waiter = (await renew(on(i), waiter)).body;
      expect(waiter.state).toBe('queued');
    }
    await release(on(0), holder);
    expect(await states(on(1), [waiter])).toEqual(['granted']);
  });

  it('pass no limit while it is raised, lowered and paused under load, though one has an old copy', async () => {
    const { admin, on } = await start(oneQueue({ limit: 4 }));
    // Each phase bounds those who arrive in it. Whoever arrived earlier may hold under an earlier limit.
    const phases = [{ limit: 4 }];
    const holding = new Set();
    const breaches = [];
    let isRunning = true;
    const callers = atOnce(12, async (i) => {
      while (isRunning) {
        const query = { phase: phases.findLastIndex(({ isChanging }) => !isChanging) };
        const lease = await untilGranted(on(i), 1);
        holding.add(query);
        const since = Math.max(...[...holding].map(({ phase }) => phase));
        const limit = Math.max(...phases.slice(since).map((phase) => phase.limit));
        if (holding.size > limit) breaches.push({ holding: holding.size, limit });
        phases.at(-1).grants = (phases.at(-1).grants ?? 0) + 1;
        await delay(20);
        holding.delete(query);
        await release(on(i + 1), lease);
      }
    });
    const setLimit = (limit, more) => [limit, () => putConfig(admin, oneQueue({ limit, ...more }))];
    const pause = [0, () => admin.post('/v1/queues/q/pause', {})];
    const resume = [6, () => admin.post('/v1/queues/q/resume', {})];
    for (const [limit, change] of [
      setLimit(1),
      setLimit(6),
      pause,
      resume,
      setLimit(2, { fairShare: true }),
      setLimit(3),
    ]) {
      const phase = { limit, isChanging: true };
      phases.push(phase);
      expect((await change()).status).toBe(200);
      phase.isChanging = false;
      if (limit === 0)
        await expect.poll(async () => (await totals(admin)).queued, patiently).toBe(12);
      else await expect.poll(() => phase.grants, patiently).toBeGreaterThan(20);
    }
    isRunning = false;
    await callers;
    expect(breaches).toEqual([]);
  }, 120_000);
});
