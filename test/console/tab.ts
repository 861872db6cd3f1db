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

/** A page with storage of its own, unless it is opened beside another. */
export async function newPage(beside) {
  const viewport = { width: 1360, height: 900 };
  const context = beside?.context() ?? (await browser.newContext({ viewport }));
  context.setDefaultTimeout(patienceMs);
  onTestFinished(() => context.close());
  return context.newPage();
}

/** A tab of its own. The test fails if it throws, breaks its policy, or loads from elsewhere. */
export async function open(link, { beside } = {}) {
  const page = await newPage(beside);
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

/** Runs a `sluice` command that serves the console, and gives its process and its link. */
export async function serving(args, env = {}) {
  const command = ['--import', 'tsx', 'clients/cli/main.ts', ...args, '--port', '0'];
  const options = { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'inherit'] };
  const child = spawn(process.execPath, command, options);
  const ended = once(child, 'exit');
  onTestFinished(() => child.kill('SIGKILL') && ended);
  return { child, link: /http\S+#key=\S+/.exec(await once(child.stdout, 'data'))[0] };
}

/** Runs `sluice console` against a server, and returns its link. */
export async function consoleCommand({ url, adminToken }) {
  return (await serving(['console'], { SLUICE_URL: url, SLUICE_TOKEN: adminToken })).link;
}

/** Fails if axe finds anything serious or critical in what the page shows now. */
export async function expectAccessible(page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
  const found = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  expect.soft(found, page.url()).toEqual([]);
}
