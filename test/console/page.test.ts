import { expect, it } from 'vitest';
import { fillPage } from '../../clients/console/page/fill-page.ts';
import { duration, percent, size } from '../../clients/console/page/format.ts';
import { findJobs } from '../../clients/console/page/jobs/find-jobs.ts';
import { spread } from '../../clients/console/page/jobs/spread.ts';
import { roundCount, roundDuration, ticks } from '../../shared/core/axis.ts';
import { ask, oneQueue } from '../admission/lease-calls.ts';
import { clientOf } from '../sdk/support.ts';
import { atOnce } from '../support/repeat.ts';
import { startSluice } from '../support/sluice.ts';

it('rounds a figure into the next unit, never to 60 s or 1000 kB', () => {
  const times = [0, 0.2, 999.6, 9960, 59_600, 3_599_600, 90_000_000];
  expect(times.map(duration).join(', ')).toBe('0 ms, <1 ms, 1.0 s, 10 s, 1m 00s, 1h 00m, 1d 1h');
  expect([0, 999, 999_600, 2 ** 64].map(size)).toEqual(['0 B', '999 B', '1 MB', '18.4 EB']);
  expect([percent(1, 0), percent(3, 2)]).toEqual(['0.00%', '100.00%']);
});

it('picks round scales, and a sample that keeps both extremes', () => {
  expect([0.3, 1, 7, 11, 5000].map(roundCount)).toEqual([0.5, 1, 10, 20, 5000]);
  const sixSteps = (spanMs) => ticks(spanMs, roundDuration(spanMs / 6));
  expect(ticks(0.3, 0.1)).toHaveLength(4);
  expect(sixSteps(42_000)).toEqual([0, 10_000, 20_000, 30_000, 40_000]);
  expect(sixSteps(0)).toEqual([0]);
  expect(sixSteps(2 ** 64).length).toBeLessThanOrEqual(7);
  expect(spread([...Array(5001).keys()], 3)).toEqual([0, 2500, 5000]);
});

it('gives up on a listing that stays empty, and says where to go on', async () => {
  const next = async (cursor = '0') => ({ rows: [], nextCursor: String(Number(cursor) + 1) });
  expect(await fillPage(50, undefined, next)).toEqual({ rows: [], nextCursor: '12' });
});

it('finds a job by its id, its external id or its SQL, also past the first page', async () => {
  // A job that is refused is the quickest to make.
  const server = await startSluice({ config: oneQueue({ limit: 0, maxQueued: 0 }) });
  const ann = server.as('ann');
  await ask(ann, { jobId: 'wanted', externalId: 'run 7', sql: 'SELECT *\n  FROM Rare' });
  await ask(server.as('bob'), { jobId: 'bobs', sql: 'SELECT * FROM rare' });
  server.clock.advance(1000);
  await atOnce(12, () => ask(ann, { sql: 'SELECT 1' }));

  const { api } = clientOf(server, ann).sluice;
  const inShortPages = { ...api, listJobs: (input) => api.listJobs({ ...input, limit: 5 }) };
  const found = async (filter) =>
    (await findJobs(inShortPages, filter)).rows.map(({ jobId }) => jobId);
  for (const text of ['wanted', 'run 7', '* from rare']) {
    expect(await found({ text })).toEqual(['wanted']);
  }
  expect(await found({ text: 'bobs' })).toEqual([]);
  expect(await found({ before: '2001-01-01T09:00:00Z' })).toEqual([]);
  expect(await found({})).toHaveLength(13);
});
