import { describe, expect, it } from 'vitest';
import { LeaseRecords } from '../../shared/admission/records/lease-records.ts';
import { usageRoutes } from '../../shared/api/usage-routes.ts';
import { settingsSchema } from '../../shared/platform/settings.ts';
import { QueryLog } from '../../shared/usage/log/query-log.ts';
import { QueryExport } from '../../shared/usage/reports/query-export.ts';
import { UsageReader } from '../../shared/usage/reports/usage-reader.ts';
import { UsageCounter } from '../../shared/usage/rollup/usage-counter.ts';
import { CellSums } from '../../shared/usage/tallies/cells.ts';
import { MemoryTable } from '../simulation/memory-table.ts';
import { seededRandom } from '../simulation/seeded-random.ts';
import { batchesOf, column } from './queries.ts';

const minute = 60_000;
const admin = { user: 'admin', groups: [], role: 'admin' } as const;

/** The real services on stores in memory, where a request may fail before or after it has landed. */
function startWorld(seed = 1) {
  const random = seededRandom(seed);
  const world = { time: Date.parse('2027-01-30T22:30:20Z'), faultRate: 0, objects: new Map() };
  const faulty = (store, names) =>
    Object.fromEntries(
      names.map((name) => [
        name,
        async (...args) => {
          if (random.fraction() < world.faultRate) throw new Error('injected');
          const result = store[name](...args);
          if (world.faultRate > 0) await new Promise(setImmediate);
          if (random.fraction() < world.faultRate) throw new Error('injected');
          return result;
        },
      ]),
    );
  const table = new MemoryTable();
  const { objects } = world;
  const bucket = faulty(
    {
      get: (key) => objects.get(key),
      put: (key, body) => objects.set(key, body),
      delete: (key) => objects.delete(key),
    },
    ['get', 'put', 'delete'],
  );
  const platform = {
    table: faulty(table, ['get', 'getMany', 'put', 'update', 'delete', 'query']),
    clock: { now: () => world.time },
    random,
    log: { warn() {} },
    metrics: { record() {} },
    settings: settingsSchema.parse({ tableName: 't', bucketName: 'b' }),
  };
  const records = new LeaseRecords(platform);
  const log = new QueryLog(platform, bucket);
  return Object.assign(world, {
    random,
    table,
    records,
    store: (batch) => untilDone(() => log.store(batch)),
    async log(queries, time = world.time) {
      for (const batch of batchesOf(queries, time)) await log.store(batch);
    },
    lease(jobId, attempt, user) {
      const createdAt = world.time;
      const lease = { createdAt, queue: 'q', rank: `${createdAt}`, queued: false };
      return untilDone(() => records.create({ jobId, user, createdAt }, attempt, lease));
    },
    end: ({ ref }) =>
      untilDone(() => records.end(ref, undefined, { at: world.time, code: 'released' })),
    sweep: () => new UsageCounter(platform, bucket).sweep(),
    usage: (query = {}) =>
      new UsageReader(platform, bucket).usage(admin, usageRoutes.getUsage.query.parse(query)),
    async exported(query = {}) {
      const pages = [];
      do {
        const cursor = pages.at(-1)?.nextCursor;
        pages.push(await new QueryExport(platform, bucket).page(admin, { ...query, cursor }));
      } while (pages.at(-1).nextCursor);
      return pages;
    },
  });
}

function ignoreInjected(error) {
  if (error.message !== 'injected') throw error;
}

async function untilDone(work) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      ignoreInjected(error);
    }
  }
}

describe('counting usage', () => {
  it.each([1, 2])(
    'counts each query once, though cleanups die and overlap, and batches repeat (seed %d)',
    async (seed) => {
      const world = startWorld(seed);
      const pick = (count) => Math.floor(world.random.fraction() * count);
      const truth = { queries: {}, slotMs: {} };
      function ran(user, slotMs) {
        truth.queries[user] = (truth.queries[user] ?? 0) + 1;
        truth.slotMs[user] = (truth.slotMs[user] ?? 0) + slotMs;
      }
      async function end(open) {
        await world.end(open);
        ran(open.user, world.time - open.lease.createdAt);
      }
      const [sent, open] = [[], []];
      world.faultRate = 0.004;
      for (let step = 0; step < 100; step++) {
        world.time += pick(3 * minute);
        const queries = Array.from({ length: step % 40 === 0 ? 400 : 3 }, () => ({
          user: `u${pick(150)}`,
          runMs: pick(5000),
          slots: 1 + pick(3),
        }));
        for (const { user, runMs, slots } of queries) ran(user, runMs * slots);
        // Some come hours late.
        sent.push(...batchesOf(queries, world.time - (pick(4) === 0 ? pick(300 * minute) : 0)));
        // Half are retries of an earlier job, which may have been counted.
        const job = pick(2) === 0 ? step : pick(step + 1);
        open.push(await world.lease(`job-${job}`, step, `u${job}`));
        await Promise.all([
          world.store(sent.at(-1)),
          world.store(sent[pick(sent.length)]),
          ...open.splice(pick(open.length + 2), 2).map(end),
          world.sweep().catch(ignoreInjected),
          world.sweep().catch(ignoreInjected),
        ]);
      }
      await Promise.all(open.map(end));
      world.faultRate = 0;
      world.time += minute;
      await world.sweep();

      const usage = await world.usage();
      expect(column(usage)).toEqual(truth.queries);
      for (const { key, slotSeconds } of usage.rows)
        expect(slotSeconds).toBe(truth.slotMs[key] / 1000);
      for (const step of ['1m', '1h']) {
        const [{ series }] = (await world.usage({ by: 'queue', step })).rows;
        expect(series.reduce((sum, { queries }) => sum + queries, 0)).toBe(usage.total.queries);
      }
      expect((await world.exported()).flatMap((page) => page.queries)).toHaveLength(
        usage.total.queries,
      );
      expect([...world.objects.keys()].join()).toContain('usage/day-');
    },
  );

  it('answers for any whole minutes, before and after a merge, and a late batch after that', async () => {
    const world = startWorld();
    const start = world.time;
    world.time += 3 * 1440 * minute;
    const times = Array.from({ length: 70 }, (_, n) => start + n * 53 * minute);
    async function check(logged) {
      for (let tries = 0; tries < 10; tries++) {
        const [from, to] = [0, 1]
          .map(() => start - 20_000 + Math.floor(world.random.fraction() * 4000) * minute)
          .sort();
        const { total } = await world.usage({ from: iso(from), to: iso(to) });
        expect(total.queries).toBe(logged.filter((time) => time >= from && time < to).length);
      }
    }
    for (const [index, time] of times.entries()) {
      await world.log([{}], time);
      await world.sweep();
      if (index === 40) await check(times.slice(0, 41));
    }
    await world.log([{}], start);
    await world.sweep();
    await check([start, ...times]);
  });

  it('catches up with a history longer than a page, and exports it and a large batch in pages', async () => {
    const world = startWorld();
    for (let n = 0; n < 4200; n++) {
      world.time += n % 2;
      await world.end(await world.lease(`job-${n}`, 0, 'ann'));
    }
    await world.log(Array.from({ length: 20_000 }, (_, runMs) => ({ user: 'bob', runMs })));
    world.time += minute;
    expect(await world.sweep()).toEqual({ usageRounds: 2 });
    expect(column(await world.usage())).toEqual({ ann: 4200, bob: 20_000 });
    const pages = await world.exported();
    const lines = pages.flatMap(({ queries }) => queries);
    expect([lines.length, new Set(lines.map(({ jobId, runMs }) => jobId ?? runMs)).size]).toEqual([
      24_200, 24_200,
    ]);
    for (const page of pages) expect(JSON.stringify(page).length).toBeLessThan(2_600_000);
  });

  it('gives quantiles to within 4.5%, and the mean and the longest exactly', async () => {
    const world = startWorld();
    await world.log(Array.from({ length: 1000 }, (_, n) => ({ runMs: (n + 1) * 3 })));
    await world.sweep();
    const { runMs, waitMs } = (await world.usage()).total;
    for (const percent of [10, 50, 95, 99]) {
      expect(Math.abs(runMs[`p${percent}`] / (percent * 30) - 1)).toBeLessThan(0.045);
    }
    expect([runMs.mean, runMs.max, waitMs.p99]).toEqual([1501.5, 3000, 0]);
  });

  it('puts nothing in the bucket, and writes about two items a query, at one query a minute', async () => {
    const world = startWorld();
    for (let n = 0; n < 120; n++) {
      await world.end(await world.lease(`job-${n}`, 0, 'ann'));
      world.time += minute;
      await world.sweep();
    }
    const written = () => world.table.items().filter(({ pk }) => pk.startsWith('usage#')).length;
    const whileBusy = written();
    expect([world.objects.size, Math.round(whileBusy / 120)]).toEqual([0, 2]);
    world.time += minute;
    await world.sweep();
    expect(written()).toBe(whileBusy);
  });

  it("keeps users' totals when there are too many shapes to tell apart", () => {
    const sums = new CellSums();
    for (const slotMs of [1, 2, 3, 4]) {
      sums.tallyOf({ user: 'ann', queue: 'q', shape: `s${slotMs}` }).slotMs = slotMs;
    }
    const cells = sums.cells(2).map(({ user, shape, tally }) => `${user} ${shape} ${tally.slotMs}`);
    expect(cells).toEqual(['ann s4 4', 'ann s3 3', 'ann (other) 3']);
  });
});

const iso = (time) => new Date(time).toISOString();
