import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { skewedProfile } from '../console/skewed-profile.ts';
import { eventually, expectAccessible, open } from '../console/tab.ts';
import { attemptPath, operator, profile, thread, upload } from '../profiles/fixtures.ts';
import { chainPlan, widePlan } from '../profiles/large-plans.ts';
import { realText } from '../profiles/real-files.ts';
import { startSluice } from '../support/sluice.ts';

/** A tab, and `show`, which stores a profile as a new job and opens that. */
async function startViewer() {
  const server = await startSluice();
  const tab = await open(server.consoleLink);
  const { page } = tab;
  let jobs = 0;
  async function show(file) {
    const jobId = `job-${jobs++}`;
    const text = typeof file === 'string' ? file : JSON.stringify(file);
    await upload(server.as('ann'), attemptPath(jobId), 'full', text);
    await tab.visit(`jobs/${jobId}`);
    await page.getByRole('heading', { name: jobId }).waitFor();
    await page.getByRole('tree').waitFor();
  }
  const items = page.getByRole('treeitem');
  return {
    ...tab,
    show,
    items,
    rowOf: (text) => eventually(() => items.filter({ hasText: text }).first().innerText()),
    focused: () => eventually(() => page.locator('.operator:focus').allInnerTexts().then(String)),
    seek: () => page.getByRole('button', { name: 'Show in the plan' }).first().click(),
    pageWidth: () => page.locator('main').evaluate(({ scrollWidth }) => scrollWidth),
  };
}

describe('a plan', () => {
  it("is a tree in each engine's own names, with its figures, on a phone too", async () => {
    const { page, show, rowOf, textOf, pageWidth } = await startViewer();
    await page.setViewportSize({ width: 390, height: 800 });
    const dremio = join(process.env.SLUICE_REFERENCE, 'samples/dremio-profile.json');
    const plans = [
      [
        realText('trino/tuned/skew.join.json'),
        'InnerJoin',
        /"account" = .*%.*Rows in 1\.65M.*Rows out 1\.5M.*Memory/s,
      ],
      [
        realText('postgres/tuned/spill.hash-join.json'),
        'Hash Join',
        /a\.id = b\.id.*44%.*Estimate 1M.*Spill/s,
      ],
      [realText('duckdb/tuned/none.join.json'), 'SEQ_SCAN', /shop\.main\.orders.*Estimate 3M/s],
      [realText('spark/tuned/skew.window.jsonl'), 'Scan parquet', /orders.*costly path.*520 ms/s],
      [await readFile(dremio, 'utf8'), 'TEXT_SUB_SCAN', /SF weather.*99%.*Estimate 5\.29K/s],
    ];
    for (const [file, name, figures] of plans) {
      await show(file);
      await rowOf(name).toMatch(figures);
      expect(await pageWidth()).toBeLessThanOrEqual(390);
    }
    await show([{ Plan: { 'Node Type': 'Seq Scan', 'Relation Name': 'orders', 'Plan Rows': 5 } }]);
    await textOf('Operators').toMatch(/cannot judge.*Seq Scan orders.*Estimate 5/s);
    await textOf('Operators').not.toMatch(/%|costly|Rows/);

    await show(realText('trino/tuned/out-of-memory.join.json'));
    await textOf('Findings').toMatch(/time lost\s+out-of-memory/);
    await expectAccessible(page);
  });

  it('is folded and read by keyboard, and a finding leads to its operator', async () => {
    const { page, show, items, focused, seek, press } = await startViewer();
    const { keyboard } = page;
    await show(skewedProfile());
    await items.first().focus();
    await keyboard.press('ArrowDown');
    await keyboard.press('ArrowLeft');
    await eventually(() => items.count()).toBe(2);
    await keyboard.press('ArrowLeft');
    await focused().toContain('SCREEN');

    await seek();
    await focused().toMatch(/HASH_JOIN\s+skew.*Threads\s+24/s);
    await keyboard.press('End');
    await focused().toMatch(/lake\.sales\.customers/);
    await keyboard.press('Enter');
    await focused().toMatch(/Feeds\s+HASH_PARTITION_SENDER 04-00/);
    await expectAccessible(page);

    await press('Costly path');
    await eventually(() => items.last().innerText()).toContain('lake.sales.orders');
    await press('Slowest first');
    await eventually(() => items.first().innerText()).toContain('HASH_JOIN');
  });

  it('is drawn a page at a time when it is wide or deep, and says when it is cut', async () => {
    const { page, show, focused, seek, textOf, pageWidth } = await startViewer();
    await page.setViewportSize({ width: 390, height: 800 });
    for (const [plan, slowest] of [
      [widePlan(5000), 'part_4321'],
      [chainPlan(1000), 'JDBC_SUB_SCAN'],
    ]) {
      await show(plan);
      await seek();
      await focused().toContain(slowest);
      expect(await page.locator('*').count()).toBeLessThan(1500);
      expect(await pageWidth()).toBeLessThanOrEqual(390);
    }
    await page.getByText('The plan, as Dremio printed it').click();
    await textOf().toContain('This text was cut');
    await show(widePlan(12_000));
    await textOf('Operators').toMatch(/This plan is cut.* of its 12,000 operators/);
  });
});

it('marks a thread that is slow on I/O as skewed', async () => {
  const { page, show, textOf } = await startViewer();
  const scans = [100, 120, 8000, 90].map((waitMs, id) =>
    thread(id, [operator(0, 'TABLE_FUNCTION', { ms: 300, waitMs })]),
  );
  await show(profile([scans]));
  await textOf('Findings').toMatch(/skew.*thread 00-02/s);
  expect(await page.locator('.bar:has(.bad)').getAttribute('title')).toContain('00-02');
  await page.getByText('Phase 00').click();
  await textOf('Timeline').toMatch(/1 skewed.*00-02\s+skewed/s);
  await expectAccessible(page);
});
