/**
 * Saves a picture of each view of a busy server, at three widths, light and dark, and the one that
 * the docs show. Run `node --import tsx test/console/screenshots.ts FOLDER [VIEW...]`.
 */

import { copyFile, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launchChromium, widths } from './browser.ts';
import { showView, startBusyServer, views } from './busy-server.ts';

const [folder = 'screenshots', ...wanted] = process.argv.slice(2);
const dataDir = await mkdtemp(join(tmpdir(), 'sluice-screenshots-'));
const [server, browser] = await Promise.all([startBusyServer(dataDir), launchChromium()]);
try {
  const page = await browser.newPage();
  await page.clock.setFixedTime(server.now);
  await page.goto(server.url);
  await shoot(page, 'sign-in');
  await page.goto(server.consoleLink);
  await page.getByRole('navigation', { name: 'Views' }).waitFor();
  for (const name of wanted.length > 0 ? wanted : Object.keys(views)) {
    await showView(page, views[name]);
    await shoot(page, name);
    if (name !== 'queues') continue;
    await copyFile(join(folder, 'queues-1440-light.png'), 'docs/images/console.png');
  }
} finally {
  await browser.close();
  await server.stop();
  await rm(dataDir, { recursive: true });
}

async function shoot(page, name) {
  const fullPage = (await page.getByRole('dialog').count()) === 0;
  for (const width of widths) {
    await page.setViewportSize({ width, height: 860 });
    for (const colorScheme of ['dark', 'light']) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({
        path: join(folder, `${name}-${width}-${colorScheme}.png`),
        fullPage,
      });
    }
  }
}
