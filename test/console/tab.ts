/** The console in Chromium, which must be on PATH. A test file that imports this gets a browser. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import axe from 'axe-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { stillClock } from '../support/clocks.ts';
import { startSluice } from '../support/sluice.ts';
import { launchChromium } from './browser.ts';

/** After a slow read, the page may rest for a minute. */
const patienceMs = 120_000;

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser.close());

/** A server on which no lease or engine expires, however long the page takes. */
export const startStill = (config = {}) => startSluice({ config, clock: stillClock() });

export async function newPage() {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  page.setDefaultTimeout(patienceMs);
  onTestFinished(() => page.close());
  return page;
}

/** A tab of its own. The test fails if it throws, breaks its policy, or loads from elsewhere. */
export async function open(link) {
  const page = await newPage();
  const [faults, calls] = [[], []];
  const { origin } = new URL(link);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => {
    const url = request.url();
    if (!url.startsWith(origin) && !request.isNavigationRequest()) faults.push(url);
    if (url.includes('/calls/')) calls.push(url.split('/').at(-1));
  });
  onTestFinished(() => expect(faults).toEqual([]));
  await page.goto(link);

  const region = (name) => page.getByRole('region', { name, exact: true });
  return {
    page,
    calls,
    region,
    visit: (path) => page.goto(`${origin}/#/${path}`),
    rowsOf: (name) => eventually(() => region(name).locator('tbody tr').count()),
    textOf: (name) => eventually(() => (name ? region(name) : page.locator('body')).innerText()),
    press: (name, within = page) =>
      within.getByRole('button', { name, exact: true }).first().click(),
    dialog: page.getByRole('dialog'),
  };
}

export const eventually = (read) => expect.poll(read, { timeout: patienceMs, interval: 50 });

export async function openAs(server, caller) {
  const tab = await open(server.url);
  await tab.page.getByLabel('paste a token').fill(` ${await caller.token} `);
  await tab.press('Sign in');
  await tab.page.getByRole('link', { name: 'Pools' }).waitFor();
  return tab;
}

/** Runs `sluice console` against a server, and returns its link. */
export async function consoleCommand(server) {
  const args = ['--import', 'tsx', 'clients/cli/main.ts', 'console', '--port', '0'];
  const env = { ...process.env, SLUICE_URL: server.url, SLUICE_TOKEN: server.adminToken };
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill());
  return /http\S+/.exec(await once(child.stdout, 'data'))[0];
}

/** Fails if axe finds anything serious or critical in what the page shows now. */
export async function expectAccessible(page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
  const found = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  expect(found).toEqual([]);
}
