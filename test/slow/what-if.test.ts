import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readLog } from '../../clients/what-if/log/read-log.ts';
import { pageOf } from '../../clients/what-if/page/page.ts';
import { simulate } from '../../clients/what-if/simulate.ts';
import { expectAccessible, newPage } from '../console/tab.ts';
import { batchAndFive, candidate } from '../what-if/workloads.ts';

it('replays the queries of a real Dremio log that reached a queue', async () => {
  const log = await readLog([join(process.env.SLUICE_REFERENCE, 'samples/dremio-queries.json')]);
  expect([0, 1, 2].map((index) => log.runMs.at(index))).toEqual([506, 36, 48]);
  expect([...log.leftOut.values()]).toEqual([8]);
  const { configs } = simulate(log, [candidate({}), candidate({ costThreshold: 10 })]);
  expect(configs.map(({ queues }) => queues.map(({ name, ran }) => [name, ran]))).toEqual([
    [['SMALL', 3]],
    [['LARGE', 3]],
  ]);
});

it.each([
  ['log-databricks.csv', { queries: 3, users: 3, max: 60_000 }],
  ['log-clickhouse.csv', { queries: 2, users: 2, max: 0 }],
  ['log-redshift.csv', { queries: 3, users: 3, max: 0 }],
  ['log-dremio-sys-jobs.json', { queries: 3, users: 3, max: 9000, ran: [2, 1] }],
  ['log-dremio-sys-jobs.csv', { queries: 3, users: 3, max: 9000, ran: [2, 1] }],
  ['log-redset.csv', { queries: 2, users: 2, max: 9000 }],
  ['log-query-time.csv', { queries: 1, slotMs: 2500 }],
  ['log-trino-query-list.json', { queries: 1, slotMs: 9990 }],
])('replays %s with one slot', async (name, figures) => {
  const log = await readLog([join(process.env.SLUICE_REFERENCE, 'inputs', name)]);
  const report = simulate(log, [candidate({ queues: { SMALL: { limit: 1 } } })]);
  const [{ total, queues }] = report.configs;
  const ran = queues.map((queue) => queue.ran);
  expect({ ...report.log, ...total.waitMs, slotMs: total.slotMs, ran }).toMatchObject(figures);
});

it("opens its page with the summary, and shows a user's name with all its figures on a phone", async () => {
  const page = await newPage();
  await page.setContent(pageOf(simulate(...batchAndFive())));
  expect(await page.locator('section').first().innerText()).toContain('5 of 6 users gain');
  await expectAccessible(page);

  await page.setViewportSize({ width: 390, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  const row = page.getByRole('region', { name: 'Users' }).locator('tbody tr').nth(1);
  expect(await row.innerText()).toMatch(/^batch\s+next.yaml\s+200\s.*95%$/s);
  const rightEdges = await row
    .locator('*')
    .evaluateAll((parts) => parts.map((part) => part.getBoundingClientRect().right));
  expect(Math.max(...rightEdges)).toBeLessThan(390);
  await expectAccessible(page);
});
