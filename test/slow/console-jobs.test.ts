import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { granted, oneQueue, release } from '../admission/lease-calls.ts';
import { unzip } from '../bundles/open-bundle.ts';
import { skewedProfile } from '../console/skewed-profile.ts';
import { consoleCommand, open } from '../console/tab.ts';
import { startStockS3 } from '../jobs/stock-s3.ts';
import { attemptPath, operator, profile, report, thread, upload } from '../profiles/fixtures.ts';
import { startSluice } from '../support/sluice.ts';

const sample = (name) => readFile(join(process.env.SLUICE_REFERENCE, 'samples', name));

async function downloadBundle({ page, press, dialog }, choice) {
  await press('Support bundle');
  if (choice) await dialog.getByLabel(choice).first().check();
  const [download] = await Promise.all([page.waitForEvent('download'), press('Download')]);
  return unzip(await readFile(await download.path()));
}

describe('jobs', () => {
  it("opens Dremio's and Presto's own profiles, and downloads a bundle", async () => {
    const server = await startSluice();
    const real = (await unzip(await sample('dremio-bundle.zip')))['profile_attempt_0.json'];
    const ann = server.as('ann');
    await ann.put(`${attemptPath('dremio')}/profile/full`, real);
    await ann.put(`${attemptPath('presto')}/profile/full`, await sample('presto-finished.json'));
    const tab = await open(server.consoleLink);

    await tab.visit('jobs/presto');
    await tab.textOf('Operators').toContain('Scan');
    await tab.visit('jobs/dremio');
    await tab.textOf('Findings').toContain('source-wait');
    await tab.textOf('Timeline').toContain('Phase 00');
    await tab.textOf('Stages').toMatch(/Planning.*Running/s);
    const files = await downloadBundle(tab, 'Hide only credentials');
    expect(JSON.parse(files['profile_attempt_0.json']).query).toBe(JSON.parse(real).query);
    expect(Object.keys(files)).toContain('header.json');
  });

  it('gets a large profile and its bundle through `sluice console`, from a bucket without CORS', async () => {
    const server = await startSluice({ s3Endpoint: await startStockS3() });
    const ann = server.as('ann');
    await upload(ann, attemptPath('wide'), 'full', skewedProfile({ joinThreads: 5000 }));
    expect((await ann.get(`${attemptPath('wide')}/profile`)).status).toBe(307);
    const tab = await open(await consoleCommand(server));
    await tab.visit('jobs/wide');
    await tab.textOf('Findings').toMatch(/skew.*thread 02-07/s);

    // Of 5,000 threads, the one that lags is drawn, alone in its colour, and across the chart.
    const lagging = tab.page.locator('.bar:has(.bad)');
    expect(await lagging.getAttribute('title')).toContain('02-07');
    const widths = await tab.page
      .locator('.bar :first-child')
      .evaluateAll((bars) => bars.map((bar) => bar.offsetWidth).sort((a, b) => b - a));
    expect(widths[0]).toBeGreaterThan(4 * widths[1]);

    const text = (await downloadBundle(tab))['profile_attempt_0.json'];
    expect(text).toContain('2056763672614730479');
    expect(text).not.toContain("'week'");
    await tab.textOf('Timeline').toContain('5,045 threads');
  });

  it('follows a running job: its profile appears, grows, and takes a report after the release', async () => {
    const server = await startSluice({ config: oneQueue({ limit: 1 }) });
    const ann = server.as('ann');
    const lease = await granted(ann, { ttlSeconds: 3600 });
    const send = (part, body) => ann.put(`${attemptPath(lease.jobId)}/profile/${part}`, body);
    const threadOn = (node) => report(node, [[0, thread(node, [operator(0, 'FILTER')])]]);
    const { visit, textOf } = await open(server.consoleLink);
    await visit(`jobs/${lease.jobId}`);
    await textOf('Timeline').toContain('No profile');
    await send('planning', profile([], { state: 1 }));
    await send('executors/n0', threadOn(0));
    await textOf('Timeline').toContain('1 thread in');
    await release(ann, lease, { outcome: 'completed' });
    await textOf().toContain('completed');
    await send('executors/n1', threadOn(1));
    await textOf('Timeline').toContain('2 threads in');
  });

  it('says why a bundle is refused', async () => {
    const server = await startSluice({
      config: oneQueue({ limit: 1 }, { bundles: { downloads: 'nobody' } }),
    });
    const { jobId } = await granted(server.as('ann'));
    const { visit, press, dialog } = await open(server.consoleLink);
    await visit(`jobs/${jobId}`);
    await press('Support bundle');
    await press('Download');
    expect(await dialog.getByRole('alert').innerText()).toContain('bundles.downloads');
  });
});
